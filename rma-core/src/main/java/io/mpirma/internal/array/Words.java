package io.mpirma.internal.array;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RankFailedException;
import io.mpirma.internal.base.Uses;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.window.Allocation;
import io.mpirma.internal.window.Storage;
import io.mpirma.internal.window.WordAtomics;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.checkerframework.checker.mustcall.qual.MustCall;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The window behind a global structure, and whether the structure may be used now. */
public final class Words implements Teardown {
  public final Group group;
  public final Storage storage;
  public final WordAtomics atomics;
  public final Resource resource;
  public final String name;

  /** This rank's words, until close. */
  public final MemorySegment own;

  /** Called until it returns true. */
  private final BooleanSupplier beforeClose;

  private final Awaited whoWaits;
  private volatile @Nullable BatchRun batch;

  private volatile boolean closed;

  /** Whether it is closed, a rank has failed, or a batch is open. */
  private volatile boolean refusing;

  /** Calls of several steps, which a batch may not interrupt. */
  private final Uses longCalls = new Uses();

  /** Within a collective. This rank gets {@code length} zeroed words. */
  @SuppressWarnings("argument") // Nothing closes this before it is constructed.
  public Words(
      Group group,
      String name,
      ElementType kind,
      long length,
      Collective closing,
      BooleanSupplier beforeClose) {
    this.group = group;
    this.name = name;
    this.beforeClose = beforeClose;
    this.whoWaits = new Awaited(group.rank(), () -> "for a peer's operation on " + name);
    this.storage = new Allocation(group, kind, length + 1).allocate(false);
    storage.resume();
    this.atomics = storage.wordAtomics();
    this.own = storage.part(group.rank());
    this.resource = Resource.open(group, closing, _ -> name, this);
  }

  /** Collective. Runs {@code make}, which constructs one. */
  @SuppressWarnings({"mustcall", "required.method.not.called"}) // The caller closes what is made.
  public static <R extends @MustCall("close") Object> R open(
      Communicator comm, Collective call, Function<Group, R> make) {
    Group group = Internals.membership(comm).openGroup(call);
    return group.collectively(
        call,
        () -> {
          String refusal = group.refusalAsIntercommunicator();
          if (refusal != null) {
            throw new AllocationException(refusal);
          }
          return make.apply(group);
        });
  }

  /**
   * Within a collective. Refuses on every rank a size that differs or is not from 0 to {@code
   * most}.
   */
  public static void requireSize(Group group, String what, long size, long most) {
    group
        .consensus()
        .requireSame(
            "a " + what + " of " + size,
            size < 0 || size > most ? "it runs from 0 to " + most : null,
            AllocationException::new);
  }

  public void checkUsable(String call) {
    if (refusing || BrokenProtocol.exists()) {
      refuse(call);
    }
  }

  /** After a failure a handler may still save this rank's own part. */
  public void checkLocal(String call) {
    try {
      checkUsable(call);
    } catch (RankFailedException | IllegalStateException e) {
      if (closed || !(group.runtime().failure().hasHappened() || BrokenProtocol.exists())) {
        throw e;
      }
    }
  }

  private void refuse(String call) {
    group.runtime().failure().check();
    if (!closed) {
      group.awaitPendingCloses(); // An exception may have left the batch's among them.
    }
    if (refusing) {
      throw refusal(call);
    }
  }

  /**
   * Also in place of the storage's own, for a call that has passed the check a moment too early.
   */
  IllegalStateException refusal(String call) {
    return new IllegalStateException(
        closed
            ? call + " on a closed " + name
            : call + " on " + name + " while its batch is open; close the batch first");
  }

  /** As {@link #checkUsable}; until {@link #endLongCall}, no batch opens. */
  public void beginLongCall(String call) {
    checkUsable(call);
    if (!longCalls.tryBegin()) {
      throw refusal(call);
    }
  }

  public void endLongCall() {
    longCalls.end();
  }

  /**
   * Collective. {@code check} must throw on every rank or on none. Owners apply updates with plain
   * stores, so they begin only when no rank has a call in flight.
   */
  public BatchRun openBatch(Runnable check, BatchRun.Updates updates) {
    checkUsable("batch");
    return resource.collectively(
        Collective.OPEN_BATCH,
        () -> {
          check.run();
          refusing = true;
          Waiter.awaitLock(longCalls::close);
          storage.pause();
          try {
            long[] _ = group.agreement().max(0);
            BatchRun opened = new BatchRun(storage, name, updates, this::endBatch);
            batch = opened;
            return opened;
          } catch (RuntimeException | Error e) {
            endBatch();
            throw e;
          }
        });
  }

  private void endBatch() {
    batch = null;
    storage.resume();
    longCalls.reopen();
    refusing = false; // Before the reasons are read, as each is written before the flag.
    if (closed || group.runtime().failure().hasHappened()) {
      refusing = true;
    }
  }

  /** A word of this rank, for a thread that polls it. */
  long peek(long index) {
    int self = group.rank();
    return storage.isDirect(self)
        ? storage.load(ElementType.INT64, self, index)
        : atomics.read(self, index);
  }

  /** Waits for a peer to finish an operation that it is in the middle of. */
  public void awaitPeer(BooleanSupplier done) {
    group.awaitPeer(done, whoWaits);
  }

  /** Collective. */
  public void close() {
    BatchRun open = batch;
    try {
      if (open != null) {
        open.close();
      }
    } finally {
      resource.close();
    }
  }

  @Override
  public void fail() {
    refusing = true;
    storage.fail();
  }

  @Override
  public void announce() {
    var _ = beforeClose.getAsBoolean();
  }

  @Override
  public boolean stop(boolean withPeers) {
    if (withPeers && !beforeClose.getAsBoolean()) {
      return false;
    }
    closed = true;
    refusing = true;
    return storage.stop(withPeers);
  }

  @Override
  public void free() {

    storage.free();
  }

  @Override
  public void abandon() {
    storage.abandon();
  }

  @Override
  public String toString() {
    return name.substring(0, name.length() - 1) + ", " + storage.path() + "]";
  }
}
