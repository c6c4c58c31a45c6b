package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.internal.codec.Output;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.message.Buckets;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Piece;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One open batch. Its thread fills buckets and ships them. Passes apply those that arrive, whatever
 * that thread is doing, so no rank waits for another to reach any call. All but the filling happens
 * under the endpoint's lock.
 */
public final class BatchRun implements Teardown {
  /** What a structure does with the pairs that reach their owner. */
  interface Updates {
    /**
     * Returns how many did not fit. The batch holds the window open, so this stores by address: an
     * arena's checks would keep its cache misses from overlapping.
     */
    int apply(byte[] pairs, int end);

    /** On every rank, at close, if some did not fit. */
    default void overflowed(long count) {}
  }

  static final int PAIR_BYTES = 2 * Long.BYTES;

  /** In place of a rank whose bucket is to be shipped. */
  private static final int EVERY_RANK = -1;

  // Beside the endpoint's own counts.

  private static final int DROPPED = 0;
  private static final int UNFINISHED = 1;

  private final Storage storage;
  private final Group group;

  private final Updates updates;
  private final Runnable afterEnd;
  private final Endpoint endpoint;
  private final Buckets buckets;

  private final Resource resource;
  private final String structure;
  private final Span span;

  // Made once, so that shipping allocates nothing.
  private final BooleanSupplier shipped;
  private final Awaited whoWaits;

  /** The thread that may add; null once closing, or once a rank has failed. */
  private volatile @Nullable Thread thread = Thread.currentThread();

  /** Whether an exception has closed it, and the first rank on which one has. */
  private boolean unfinished;

  private int firstUnfinished = -1;
  private int full;

  private long sentBytes;
  private long dropped;
  private boolean ended;
  private byte[] arrived = {};

  /** Within a collective. */
  @SuppressWarnings({
    "argument",
    "method.invocation",
    "methodref.receiver.bound"
  }) // Every field is set before a pass or a close can run.
  BatchRun(Storage storage, String structure, Updates updates, Runnable afterEnd) {
    this.storage = storage;
    this.group = storage.group();

    this.updates = updates;
    this.structure = structure;
    this.span = group.trace().begin(Trace.Kind.BATCH);
    this.afterEnd = afterEnd;
    this.buckets = new Buckets(group.size());
    this.shipped = () -> tryShip(full);
    this.whoWaits =
        new Awaited(
            group.rank(),
            () -> "for its peers to take the updates of a batch on " + structure,
            () -> group.trace().inWorld(full));
    storage.hold();
    storage.syncIfSeparate();
    this.endpoint = group.messages().open("a batch on " + structure, this::handle, true);
    this.resource =
        Resource.open(group, Collective.CLOSE_BATCH, _ -> "a batch on " + structure, this);
  }

  static long first(byte[] pairs, int at) {
    return (long) Output.LONGS.get(pairs, at);
  }

  static long second(byte[] pairs, int at) {
    return (long) Output.LONGS.get(pairs, at + Long.BYTES);
  }

  public void add(int owner, long first, long second) {
    if (!Thread.currentThread().equals(thread)) {
      group.runtime().failure().check();
      throw thread == null
          ? new IllegalStateException("the batch is closed")
          : new WrongThreadException("a batch belongs to the thread that opened it");
    }
    Output pairs = buckets.of(owner).items;
    if (pairs.end == buckets.size) {
      ship(owner);
    }
    int end = pairs.end;
    Output.LONGS.set(pairs.bytes, end, first);
    Output.LONGS.set(pairs.bytes, end + Long.BYTES, second);
    pairs.end = end + PAIR_BYTES;
  }

  private void ship(int owner) {
    try {
      full = owner;
      Waiter waiter = group.runtime().waiter();
      if (!waiter.await(shipped, whoWaits)) {
        throw group.agreement().giveUp(whoWaits);
      }
      for (int i = 0; i < 4 && endpoint.poll(); i++) {}
      waiter.makeProgress();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean tryShip(int owner) {
    endpoint.lock();
    try {
      if (ended) {
        throw new IllegalStateException("the batch is closed");
      } else if (owner != EVERY_RANK) {
        return tryEmpty(buckets.of(owner));
      }
      boolean all = true;
      for (Buckets.Bucket bucket : buckets.used()) {
        all &= tryEmpty(bucket);
      }
      return all;
    } finally {
      endpoint.unlock();
    }
  }

  private boolean tryEmpty(Buckets.Bucket bucket) {
    int bytes = bucket.items.end;
    if (bucket.peer == group.rank() || bytes == 0) {
      dropped += updates.apply(bucket.items.bytes, bytes);
      buckets.clear(bucket);
      return true;
    }
    Span sending = group.trace().begin(Trace.Kind.TRANSFER);
    boolean emptied = Buckets.tryShip(endpoint, bucket);
    if (emptied) {
      sending.end("updates", bucket.peer, bytes);
      sentBytes += bytes;
    }
    return emptied;
  }

  private boolean handle(Piece piece) {
    if (arrived.length == 0) {
      arrived = new byte[buckets.size];
    }
    MemorySegment.copy(ALL, JAVA_BYTE, piece.in, arrived, 0, piece.bytes);
    dropped += updates.apply(arrived, piece.bytes);
    return true;
  }

  /** Collective. Runs the body and closes, so it need not infer whether an exception is passing. */
  public <B> void closeAfter(Consumer<? super B> body, B batch) {
    try {
      body.accept(batch);
    } catch (Throwable e) {
      try {
        resource.closeAfter(e);
      } catch (RuntimeException later) {
        e.addSuppressed(later);
      }
      throw e;
    }
    close();
  }

  /** Collective. */
  public void close() {
    resource.close();
  }

  @Override
  public void fail() {
    thread = null;
  }

  @Override
  public void markUnfinished() {
    unfinished = true;
  }

  @Override
  public boolean wouldDropWork() {
    return true;
  }

  @Override
  public boolean stop(boolean withPeers) {
    thread = null;
    return !withPeers || tryShip(EVERY_RANK);
  }

  @Override
  public boolean settle() {
    boolean reached =
        endpoint.settle(
            () -> {
              storage.syncIfSeparate();
              return new long[] {dropped, unfinished ? 1 : 0};
            });
    if (reached && endpoint.sumOf(UNFINISHED) > 0) {
      firstUnfinished =
          (int) -group.agreement().max(unfinished ? -group.rank() : Long.MIN_VALUE)[0];
    }
    return reached;
  }

  @Override
  public void free() {
    end(true);

    if (firstUnfinished >= 0) {
      throw group
          .runtime()
          .failure()
          .unfinished(group.trace().inWorld(firstUnfinished), "its batch on " + structure);
    } else if (endpoint.sumOf(DROPPED) > 0) {
      updates.overflowed(endpoint.sumOf(DROPPED));
    }
  }

  @Override
  public void abandon() {
    end(false);
  }

  private void end(boolean settled) {
    ended = true; // The endpoint's lock publishes it, and waits for a shipping that missed it.
    endpoint.end(settled);
    span.end(structure, Span.NO_PEER, sentBytes);
    afterEnd.run();
    storage.release();
  }
}
