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

  private final int ghosts;

  GridBlock(GridLayout layout, int rank, ElementType kind, long address) {
    this.box = layout.box(rank);
    long[] padded = layout.padded(box);
    this.strides = StridedCopy.packed(padded, kind.bytes());
    this.cellsWithGhosts = padded[0] * strides[0] / kind.bytes();
    this.address = address;
    this.ghosts = layout.ghosts;
  }

  /** Where the first cell of a box lies, from {@link #address}. It may be a ghost. */
  long offsetOf(Box part) {
    return HEADER_BYTES + Boxes.offset(part, box, ghosts, strides);
  }

  /** As {@link StridedCopy#run} into this block, unless another add holds the lock. */
  boolean tryAdd(
      StridedCopy copy, MemorySegment from, long fromOffset, long offset, long first, long count) {
    if (!(boolean) LONGS.compareAndSet(ALL, address, 0L, 1L)) {
      return false;
    }
    try {
      copy.run(true, from, fromOffset, ALL, address + offset, first, count);
      return true;
    } finally {
      LONGS.setRelease(ALL, address, 0L); // Release: the next holder sees the sums.
    }
  }
}
