package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Copies or adds the cells of a box between two layouts of memory. Cells are numbered with the last
 * axis fastest; offsets and strides count bytes.
 */
final class StridedCopy {
  /** A shorter row is copied faster cell by cell. */
  private static final int SHORTEST_BULK_ROW = 8;

  final long cells;

  private final ElementType kind;

  /** Without the axes of length 1, but at least two. */
  private final long[] extents;

  private final long[] fromStrides;
  private final long[] toStrides;

  StridedCopy(ElementType kind, long[] extents, long[] fromStrides, long[] toStrides) {
    int axes = 0;
    long count = 1;
    for (long extent : extents) {
      axes += extent == 1 ? 0 : 1;
      count *= extent;
    }
    int kept = Math.max(axes, 2);
    this.kind = kind;
    this.cells = count;
    this.extents = new long[kept];
    this.fromStrides = new long[kept];
    this.toStrides = new long[kept];
    Arrays.fill(this.extents, 1);
    for (int axis = 0, at = kept - axes; axis < extents.length; axis++) {
      if (extents[axis] != 1) {
        this.extents[at] = extents[axis];
        this.fromStrides[at] = fromStrides[axis];
        this.toStrides[at++] = toStrides[axis];
      }
    }
  }

  /** The strides of cells that lie one after the other. */
  static long[] packed(long[] extents, int cellBytes) {
    long[] strides = new long[extents.length];
    long stride = cellBytes;
    for (int axis = extents.length - 1; axis >= 0; axis--) {
      strides[axis] = stride;
      stride *= extents[axis];
    }
    return strides;
  }

  /** Does {@code count} cells from the one numbered {@code first}. The offsets are cell 0's. */
  void run(
      boolean add,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long first,
      long count) {
    int last = extents.length - 1;
    long row = extents[last];
    for (long cell = first, end = first + count; cell < end; ) {
      long source = fromOffset;
      long target = toOffset;
      long rest = cell;
      for (int axis = last; rest > 0; rest /= extents[axis--]) {
        source += rest % extents[axis] * fromStrides[axis];
        target += rest % extents[axis] * toStrides[axis];
      }
      long length = Math.min(row - cell % row, end - cell);
      long rows =
          length < row
              ? 1
              : Math.min((end - cell) / row, extents[last - 1] - cell / row % extents[last - 1]);
      for (long i = 0; i < rows; i++) {
        row(
            add,
            from,
            source + i * fromStrides[last - 1],
            to,
            target + i * toStrides[last - 1],
            length);
      }
      cell += rows * length;
    }
  }

  private void row(
      boolean add, MemorySegment from, long source, MemorySegment to, long target, long length) {
    long fromStep = fromStrides[extents.length - 1];
    long toStep = toStrides[extents.length - 1];
    int size = kind.bytes();
    boolean dense = fromStep == size && toStep == size;
    if (add && dense) {
      kind.add(from, source, to, target, length);
    } else if (add) {
      for (long i = 0; i < length; i++) {
        kind.add(from, source + i * fromStep, to, target + i * toStep, 1);
      }
    } else if (dense && length >= SHORTEST_BULK_ROW) {
      MemorySegment.copy(from, source, to, target, length * size);
    } else if (from.equals(ALL) && to.equals(ALL)) {
      copyNativeCells(size, source, fromStep, target, toStep, length);
    } else {
      for (long i = 0; i < length; i++) {
        copyCell(size, from, source + i * fromStep, to, target + i * toStep);
      }
    }
  }

  /** Apart, so that what patches teach the JIT about their segments does not slow the ghosts. */
  private static void copyNativeCells(
      int size, long source, long fromStep, long target, long toStep, long length) {
    for (long i = 0; i < length; i++, source += fromStep, target += toStep) {
      copyCell(size, ALL, source, ALL, target);
    }
  }

  private static void copyCell(
      int size, MemorySegment from, long source, MemorySegment to, long target) {
    if (size == Long.BYTES) {
      to.set(JAVA_LONG_UNALIGNED, target, from.get(JAVA_LONG_UNALIGNED, source));
    } else if (size == Integer.BYTES) {
      to.set(JAVA_INT_UNALIGNED, target, from.get(JAVA_INT_UNALIGNED, source));
    } else if (size == Short.BYTES) {
      to.set(JAVA_SHORT_UNALIGNED, target, from.get(JAVA_SHORT_UNALIGNED, source));
    } else {
      to.set(JAVA_BYTE, target, from.get(JAVA_BYTE, source));
    }
  }
}
