package io.mpirma.internal.grid;

import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Copies or adds the cells of a box between two layouts of memory. Cells are numbered with the last
 * axis fastest; offsets and strides count bytes.
 */
final class StridedCopy {
  /** Shorter rows are done faster column by column. */
  private static final int SHORTEST_ROW = 8;

  /** So many short rows stay in the first cache from one column to the next. */
  private static final int ROWS_IN_CACHE = 128;

  final long cells;

  private final ElementType kind;

  /** At least two. Axes that lie together in both layouts are one, and those of length 1 none. */
  private final long[] extents;

  private final long[] fromStrides;
  private final long[] toStrides;

  StridedCopy(ElementType kind, long[] extents, long[] fromStrides, long[] toStrides) {
    int room = Math.max(extents.length, 2);
    long[] lengths = new long[room];
    long[] from = new long[room];
    long[] to = new long[room];
    Arrays.fill(lengths, 1);
    long count = 1;
    int at = room;
    for (int axis = extents.length - 1; axis >= 0; count *= extents[axis--]) {
      if (at < room
          && fromStrides[axis] == lengths[at] * from[at]
          && toStrides[axis] == lengths[at] * to[at]) {
        lengths[at] *= extents[axis];
      } else if (extents[axis] != 1) {
        lengths[--at] = extents[axis];
        from[at] = fromStrides[axis];
        to[at] = toStrides[axis];
      }
    }
    this.kind = kind;
    this.cells = count;
    this.extents = lengths;
    this.fromStrides = from;
    this.toStrides = to;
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
    run(add ? Line.ADD : Line.COPY, from, fromOffset, to, toOffset, first, count);
  }

  /** As the other, with what is done to each line of cells. */
  void run(
      Line line,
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
      // The axis that the lines run along, and the one that leads from each line to the next.
      int along = last;
      int across = last - 1;
      long lines = rows;
      long cellsInLine = length;
      if (length < SHORTEST_ROW && rows > length && line.suitsColumns(from)) {
        along = last - 1;
        across = last;
        lines = length;
        cellsInLine = Math.min(rows, ROWS_IN_CACHE);
      }
      line.run(
          kind,
          from,
          source,
          fromStrides[along],
          fromStrides[across],
          to,
          target,
          toStrides[along],
          toStrides[across],
          cellsInLine,
          lines);
      cell += lines * cellsInLine;
    }
  }
}
