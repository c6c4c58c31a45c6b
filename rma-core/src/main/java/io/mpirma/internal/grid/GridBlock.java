package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.global.Box;
import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A rank's block in memory: a lock word, and then the cells with their ghosts. Accumulates hold the
 * lock and add with plain stores, which is several times faster than an atomic for each cell.
 */
public final class GridBlock {
  static final int HEADER_BYTES = 128;

  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  public final Box box;

  /** In bytes. */
  public final long[] strides;

  public final long cellsWithGhosts;

  /** Of the lock; 0 if this process cannot reach the block. */
  public final long address;

  /** Of the block's first cell that is no ghost, from {@link #address}. */
  private final long firstCell;

  GridBlock(GridLayout layout, int rank, ElementType kind, long address) {
    this.box = layout.box(rank);
    long[] padded = layout.padded(box);
    this.strides = StridedCopy.packed(padded, kind.bytes());
    this.cellsWithGhosts = padded[0] * strides[0] / kind.bytes();
    this.address = address;
    long first = HEADER_BYTES;
    for (int axis = 0; axis < padded.length; axis++) {
      first += layout.ghosts[axis] * strides[axis];
    }
    this.firstCell = first;
  }

  /** Where the first cell of a box lies, from {@link #address}. It may be a ghost. */
  long offsetOf(Box part) {
    return firstCell + Boxes.offset(part, box, strides);
  }

  /** As {@link StridedCopy#run} into this block, unless another add holds the lock. */
  boolean tryAdd(
      StridedCopy copy, MemorySegment from, long fromOffset, long offset, long first, long count) {
    if (!tryLock()) {
      return false;
    }
    try {
      copy.run(true, from, fromOffset, ALL, address + offset, first, count);
      return true;
    } finally {
      unlock();
    }
  }

  /** For adding to the cells. Nothing waits while it holds the lock. */
  boolean tryLock() {
    return (boolean) LONGS.compareAndSet(ALL, address, 0L, 1L);
  }

  void unlock() {
    LONGS.setRelease(ALL, address, 0L); // Release: the next holder sees the sums.
  }
}
