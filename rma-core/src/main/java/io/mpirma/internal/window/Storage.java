package io.mpirma.internal.window;

import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.OneSided;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.NetworkPoll;
import io.mpirma.internal.job.Resource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The memory of one window, and what its two access paths share: the checks, local reads and
 * closing. Every public operation checks all of its arguments before it writes.
 *
 * <p>Scalars travel as their raw bits in a {@code long}. Callers pass the {@link Cell} as a
 * constant, so that the JIT drops the branches on it.
 */
public abstract sealed class Storage implements Resource.Teardown
    permits DirectStorage, CallStorage {
  private final Region region;
  private final Arena arena = Arena.ofShared();

  /** Addresses as offsets. Closing the arena waits for accesses under way and fails later ones. */
  final MemorySegment memory = Memory.all(arena);

  final Slots slots;
  final long win;
  final int shift;
  final ValueLayout layout;

  private final long[] lengths;
  private final long localBase;

  /** Deferred operations, for which closing waits. */
  private final AtomicInteger held = new AtomicInteger();

  private volatile boolean stopping;

  /** Only for a clear message; the arena and the slots are the guards, so it may be read late. */
  private boolean stopped;

  Storage(Region region, long localBase) {
    this.region = region;
    this.slots = new Slots(region.networked(), region.polled());
    this.win = region.win().handle();
    this.shift = region.cell().shift;
    this.layout = region.cell().layout();
    this.lengths = region.lengths();
    this.localBase = localBase;
  }

  public abstract void store(Cell cell, int rank, long index, long bits);

  public abstract long load(Cell cell, int rank, long index);

  public abstract long add(Cell cell, int rank, long index, long bits);

  /** Describes the access path. */
  public abstract String path();

  // Checked already; `at` is in bytes. Each is complete on return.

  abstract void write(int rank, long at, Object array, int offset, int count);

  abstract void read(int rank, long at, Object array, int offset, int count);

  abstract void write(int rank, long at, MemorySegment source);

  abstract void read(int rank, long at, MemorySegment destination);

  abstract void addAll(int rank, long at, Object deltas, Object previous, int count);

  /**
   * Starts a {@link Deferred} operation on native memory: a put if only {@code in} is not 0, a get
   * if only {@code out} is not, and an add if neither is.
   */
  abstract void start(int rank, long at, long in, long out, long bytes);

  abstract void flush(int rank);

  public final void put(int rank, long index, Object array, int offset, int count) {
    write(rank, checkArray("put", rank, index, array, offset, count), array, offset, count);
  }

  public final void get(int rank, long index, Object array, int offset, int count) {
    read(rank, checkArray("get", rank, index, array, offset, count), array, offset, count);
  }

  public final void put(int rank, long index, MemorySegment source) {
    write(rank, checkSegment(true, rank, index, source), source);
  }

  public final void get(int rank, long index, MemorySegment destination) {
    read(rank, checkSegment(false, rank, index, destination), destination);
  }

  public final void fetchAdd(int rank, long index, Object deltas, Object previous) {
    addAll(
        rank, checkAdd(rank, index, deltas, previous), deltas, previous, Array.getLength(deltas));
  }

  public final void readLocal(long index, Object array, boolean polling) {
    int count = Array.getLength(array);
    long at = checkArray("readLocal", region.group().rank(), index, array, 0, count);
    if (polling) {
      VarHandle.fullFence(); // Keeps the copy inside the caller's loop, after earlier writes.
    }
    MemorySegment.copy(memory, layout, localBase + at, array, 0, count);
    if (polling) {
      VarHandle.acquireFence(); // What the caller reads next is no older than what it saw here.
    }
  }

  public final void sync() {
    checkOpen("sync");
    long slot = slots.claim();
    try {
      OneSided.sync(win);
    } finally {
      slots.release(slot);
    }
  }

  public final long length(int rank) {
    Bounds.checkRank("length", rank, lengths.length);
    return lengths[rank];
  }

  public final boolean isDirect() {
    return this instanceof DirectStorage;
  }

  /** A rank's memory, until close. Off the direct path, only this rank's own can be had. */
  public MemorySegment part(int rank) {
    Objects.checkIndex(rank - group().rank(), 1);
    return memory.asSlice(localBase, length(rank) << shift);
  }

  public final Group group() {
    return region.group();
  }

  public final boolean isUnified() {
    return region.unified();
  }

  /** Checks an access to {@code count} elements. */
  final void check(String call, int rank, long index, long count) {
    checkOpen(call);
    Bounds.check(call, lengths, rank, index, count);
  }

  private void checkOpen(String call) {
    if (stopped) {
      throw new IllegalStateException(call + " on a closed window");
    }
  }

  /** An unchecked cast can bring any array here, whose elements would be of another size. */
  private void checkType(String call, Object array) {
    if (!layout.carrier().equals(array.getClass().componentType())) {
      throw new IllegalArgumentException(
          "%s on this window needs a %s[], not a %s"
              .formatted(call, layout.carrier(), array.getClass().getSimpleName()));
    }
  }

  // These return the offset of the access in bytes.

  final long checkArray(String call, int rank, long index, Object array, int offset, int count) {
    checkType(call, array);
    Objects.checkFromIndexSize(offset, count, Array.getLength(array));
    check(call, rank, index, count);
    return index << shift;
  }

  final long checkSegment(boolean put, int rank, long index, MemorySegment segment) {
    String call = put ? "put" : "get";
    Buffer.check(call, segment, !put);
    long count = segment.byteSize() >> shift;
    if (count << shift != segment.byteSize()) {
      throw new IllegalArgumentException(
          "%s needs whole elements of %d bytes, but the segment has %d bytes"
              .formatted(call, 1 << shift, segment.byteSize()));
    }
    check(call, rank, index, count);
    return index << shift;
  }

  final long checkAdd(int rank, long index, Object deltas, Object previous) {
    int count = Array.getLength(deltas);
    if (Array.getLength(previous) < count) {
      throw new IndexOutOfBoundsException(
          "fetchAdd of %d deltas has room for only %d previous values"
              .formatted(count, Array.getLength(previous)));
    }
    checkType("fetchAdd", deltas);
    checkType("fetchAdd", previous);
    check("fetchAdd", rank, index, count);
    return index << shift;
  }

  final void hold() {
    held.incrementAndGet(); // Before the flag is read, as stop writes the flag before it counts.
    if (stopping) {
      release();
      throw new IllegalStateException("request on a closed window");
    }
  }

  final void release() {
    held.decrementAndGet();
  }

  @Override
  public final void stop() {
    stopping = true;
    Patience.poll(() -> held.get() == 0);
    stopped = true;
    slots.close();
    arena.close();
  }

  @Override
  public final void free() {
    try {
      region.win().unlock();
    } finally {
      abandon();
    }
    region.win().free();
    slots.free();
  }

  @Override
  public final void abandon() {
    if (region.polled()) {
      NetworkPoll.end(region.group());
    }
  }
}
