package io.mpirma.internal.window;

import io.mpirma.internal.base.Uses;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.OneSided;
import io.mpirma.internal.ffi.Osc;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.quirk.FaultyAtomics;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The memory of one window: checks each operation, picks its target's access path, and closes.
 * Every public operation checks all of its arguments before it writes.
 *
 * <p>Scalars travel as their raw bits in a {@code long}. Callers pass the {@link ElementType} as a
 * constant, so that the JIT drops the branches on it.
 */
public final class Storage implements Teardown {

  private final Region region;
  private final Arena arena = Arena.ofShared();

  /** Addresses as offsets. Closing the arena waits for accesses under way and fails later ones. */
  private final MemorySegment untilClose = Memory.all(arena);

  /** The same for operations, which have an arena of their own if they can be paused. */
  MemorySegment memory = untilClose;

  private @Nullable Arena unpaused;

  private final Slots slots;
  private final CallPath calls;
  private final Osc component;
  private final int shift;
  private final ValueLayout layout;
  private final long[] lengths;
  private final long[] addresses;
  private final long localBase;

  /**
   * For each rank, its address and how many elements are reached directly: none once closed, or
   * once a rank has failed.
   */
  private final long[] spans;

  /** CPU atomics are not atomic against MPI's, so they serve only where all ranks can use them. */
  private final boolean cpuAtomics;

  /** Whether peers' operations on this rank need its help. */
  private final boolean served;

  /** Queued operations and batches, for which closing waits. */
  private final Uses held = new Uses();

  /** Only for a clear message; the arena and the slots are the guards, so it may be read late. */
  private boolean stopped;

  /** Whether it is stopped or a rank has failed. Scalars on the direct path do not read it. */
  private volatile boolean refusing;

  Storage(Region region) {
    this.region = region;
    this.slots = new Slots(region.networked());
    this.served = region.networked() || region.polled();
    if (served) {
      region.group().runtime().network().count(1, region.polled());
    }
    this.component = region.win().component();
    this.calls = new CallPath(region, slots, component);
    this.shift = region.kind().shift;
    this.layout = region.kind().layout();
    this.lengths = region.lengths();
    this.addresses = region.addresses();
    this.localBase = region.win().base() + region.starts()[region.group().rank()];
    this.spans = new long[2 * lengths.length];
    Arrays.setAll(
        spans, i -> i % 2 == 0 || addresses[i / 2] == 0 ? addresses[i / 2] : lengths[i / 2]);
    this.cpuAtomics = LongStream.of(addresses).allMatch(address -> address != 0);
  }

  public void store(ElementType kind, int rank, long index, long bits) {
    if (isDirect(rank, index)) {
      DirectPath.store(kind, memory, spans[2 * rank], index, bits);
    } else {
      checkScalar("put", rank, index);
      calls.scalar(Operation.PUT, rank, displacement(rank, index << shift), bits);
    }
  }

  public long load(ElementType kind, int rank, long index) {
    if (isDirect(rank, index)) {
      return DirectPath.load(kind, memory, spans[2 * rank], index);
    }
    checkScalar("get", rank, index);
    return calls.scalar(Operation.GET, rank, displacement(rank, index << shift), 0);
  }

  public long add(ElementType kind, int rank, long index, long bits) {
    if (cpuAtomics && isDirect(rank, index)) {
      return Atomics.add(kind, memory, spans[2 * rank] + (index << shift), bits);
    }
    checkScalar("fetchAdd", rank, index);
    return calls.scalar(Operation.ADD, rank, displacement(rank, index << shift), bits);
  }

  /** Every check of a scalar at once. Whatever fails it gets its reason on the other path. */
  private boolean isDirect(int rank, long index) {
    long[] table = spans;
    return rank >= 0
        && rank < table.length >> 1
        && Long.compareUnsigned(index, table[2 * rank + 1]) < 0;
  }

  public void put(int rank, long index, Object array, int offset, int count) {
    long at = checkArray("put", rank, index, array, offset, count);
    if (Trace.isOn()) {
      trace("put", rank, (long) count << shift, () -> write(rank, at, array, offset, count));
    } else {
      write(rank, at, array, offset, count);
    }
  }

  private void write(int rank, long at, Object array, int offset, int count) {
    try {
      if (isDirect(rank)) {
        DirectPath.transfer(
            true, memory, slots, layout, addresses[rank] + at, array, offset, count);
      } else {
        calls.write(rank, displacement(rank, at), array, offset, count);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  public void get(int rank, long index, Object array, int offset, int count) {
    long at = checkArray("get", rank, index, array, offset, count);
    if (Trace.isOn()) {
      trace("get", rank, (long) count << shift, () -> read(rank, at, array, offset, count));
    } else {
      read(rank, at, array, offset, count);
    }
  }

  private void read(int rank, long at, Object array, int offset, int count) {
    try {
      if (isDirect(rank)) {
        DirectPath.transfer(
            false, memory, slots, layout, addresses[rank] + at, array, offset, count);
      } else {
        calls.read(rank, displacement(rank, at), array, offset, count);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  public void put(int rank, long index, MemorySegment source) {
    transfer(true, rank, index, source);
  }

  public void get(int rank, long index, MemorySegment destination) {
    transfer(false, rank, index, destination);
  }

  private void transfer(boolean put, int rank, long index, MemorySegment segment) {
    long at = checkSegment(put, rank, index, segment);
    if (Trace.isOn()) {
      trace(put ? "put" : "get", rank, segment.byteSize(), () -> move(put, rank, at, segment));
    } else {
      move(put, rank, at, segment);
    }
  }

  private void move(boolean put, int rank, long at, MemorySegment segment) {
    try {
      if (isDirect(rank)) {
        DirectPath.transfer(put, memory, slots, addresses[rank] + at, segment);
      } else {
        calls.transfer(put, rank, displacement(rank, at), segment);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /**
   * On a branch of its own: even an empty span makes a short copy too large for the JIT to inline.
   */
  private void trace(String call, int rank, long bytes, Runnable transfer) {
    Span span = group().trace().begin(Trace.Kind.TRANSFER);
    transfer.run();
    span.end(call, rank, bytes);
  }

  /** Starts a {@link QueuedOperation} on native memory. */
  void start(Operation operation, int rank, long at, long in, long out, long bytes) {
    if (operation == Operation.ADD ? cpuAtomics : isDirect(rank)) {
      DirectPath.start(operation, region.kind(), addresses[rank] + at, in, out, bytes);
    } else {
      calls.start(operation, rank, displacement(rank, at), in, out, bytes);
    }
  }

  /** For a window of 64-bit elements, of which each rank's last is left to the atomics. */
  public WordAtomics wordAtomics() {
    if (cpuAtomics) {
      return new CpuAtomics(this, addresses, region.kind());
    }
    MpiAtomics mpi = new MpiAtomics(region, calls);
    return FaultyAtomics.affects(component) ? new LockedAtomics(region, calls, mpi) : mpi;
  }

  void flush(int rank) {
    VarHandle.fullFence(); // Completes what went the direct way.
    if (!cpuAtomics) {
      calls.flush(rank);
    }
  }

  private long displacement(int rank, long at) {
    return region.starts()[rank] + at;
  }

  public void fetchAdd(int rank, long index, Object deltas, Object previous) {
    try {
      long at = checkAdd(rank, index, deltas, previous);
      Span span = group().trace().begin(Trace.Kind.TRANSFER);
      int count = Array.getLength(deltas);
      if (cpuAtomics) {
        DirectPath.addAll(region.kind(), slots, addresses[rank] + at, deltas, previous, count);
      } else {
        calls.addAll(rank, displacement(rank, at), deltas, previous, count);
      }
      span.end("fetchAdd", rank, (long) count << shift);
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  public void readLocal(long index, Object array, int offset, int count, boolean polling) {
    String call = polling ? "readLocalVolatile" : "readLocal";
    int rank = region.group().rank();
    checkRange(call, array, offset, count);
    if (polling && refusing) {
      group().runtime().failure().check(); // A plain read goes on, so that a handler can save.
    }
    checkOpen(call);
    Bounds.check(call, lengths, rank, index, count);
    if (polling) {
      serve();
      VarHandle.fullFence(); // Keeps the copy inside the caller's loop, after earlier writes.
    }
    MemorySegment.copy(untilClose, layout, localBase + (index << shift), array, offset, count);
    if (polling) {
      VarHandle.acquireFence(); // What the caller reads next is no older than what it saw here.
    }
  }

  /** For a thread that is polling this rank's memory: lets what it waits for arrive. */
  public void serve() {
    if (served) {
      group().runtime().waiter().makeProgress();
    }
  }

  public void sync() {
    try {
      checkOpen("sync");
      long slot = slots.claim();
      try {
        OneSided.sync(region.win().handle());
      } finally {
        slots.release(slot);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Around this rank's plain access to its own memory. */
  public void syncIfSeparate() {
    VarHandle.fullFence();
    if (!isUnified()) {
      sync();
    }
  }

  public long length(int rank) {
    Bounds.checkRank("length", rank, lengths.length);
    return lengths[rank];
  }

  /** Whether puts and gets to {@code rank} are stores and loads. It holds in both directions. */
  public boolean isDirect(int rank) {
    return addresses[rank] != 0;
  }

  /** Says which ranks are reached how. */
  public String path() {
    return region.describePaths(component);
  }

  /** The memory of this rank, or of one that is reached directly, until close. */
  public MemorySegment part(int rank) {
    long base = rank == group().rank() ? localBase : addresses[rank];
    return untilClose.asSlice(base, length(rank) << shift);
  }

  public Group group() {
    return region.group();
  }

  public boolean isUnified() {
    return region.unified();
  }

  private void checkScalar(String call, int rank, long index) {
    VarHandle.acquireFence(); // Or one that has just failed the direct test could make an MPI call.
    check(call, rank, index, 1);
  }

  /** Checks an access to {@code count} elements. */
  void check(String call, int rank, long index, long count) {
    if (refusing) {
      group().runtime().failure().check();
      checkOpen(call);
    }
    Bounds.check(call, lengths, rank, index, count);
  }

  private void checkOpen(String call) {
    if (stopped) {
      throw new IllegalStateException(call + " on a closed window");
    }
  }

  private void checkRange(String call, Object array, int offset, int count) {
    region.kind().checkType(call, array);
    Objects.checkFromIndexSize(offset, count, Array.getLength(array));
  }

  // These return the offset of the access in bytes.

  long checkArray(String call, int rank, long index, Object array, int offset, int count) {
    checkRange(call, array, offset, count);
    check(call, rank, index, count);
    return index << shift;
  }

  long checkSegment(boolean put, int rank, long index, MemorySegment segment) {
    String call = put ? "put" : "get";
    Loan.check(call, segment, !put);
    check(call, rank, index, region.kind().count(call, segment.byteSize()));
    return index << shift;
  }

  long checkAdd(int rank, long index, Object deltas, Object previous) {
    int count = Array.getLength(deltas);
    if (Array.getLength(previous) < count) {
      throw new IndexOutOfBoundsException(
          "fetchAdd of %s deltas has room for only %s previous values"
              .formatted(count, Array.getLength(previous)));
    }
    region.kind().checkType("fetchAdd", deltas);
    region.kind().checkType("fetchAdd", previous);
    check("fetchAdd", rank, index, count);
    return index << shift;
  }

  /**
   * Waits for this process's running operations, and fails later ones with an {@link
   * IllegalStateException}, at no cost to them. Only after a first {@link #resume}.
   */
  public void pause() {
    slots.close();
    closeUnpaused();
  }

  @SuppressWarnings("MustBeClosedChecker") // The next pause closes it, or the close.
  public void resume() {
    Arena next = Arena.ofShared();
    unpaused = next;
    memory = Memory.all(next);
    slots.reopen();
  }

  private void closeUnpaused() {
    Arena last = unpaused;
    unpaused = null;
    if (last != null) {
      last.close();
    }
  }

  /** Until {@link #release}, closing waits. */
  public void hold() {
    held.begin("request", "window");
  }

  public void release() {
    held.end();
  }

  @Override
  public void fail() {
    refusing = true;
    VarHandle.fullFence(); // Whoever then fails the direct test finds the reason.
    Arrays.setAll(spans, i -> i % 2 == 0 ? spans[i] : 0);
  }

  @Override
  public boolean stop(boolean withPeers) {
    if (!held.close()) {
      return false;
    }
    stopped = true;
    slots.close(); // First, so that what now fails the direct test makes no MPI call either.
    fail();
    closeUnpaused();
    arena.close();
    return true;
  }

  @Override
  public void free() {
    abandon();
    Allocation.free(group(), region.win());
    slots.free();
  }

  @Override
  public void abandon() {
    if (served) {
      group().runtime().network().count(-1, region.polled());
    }
  }

  public boolean isAllDirect() {
    return cpuAtomics;
  }
}
