package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

/**
 * Packs a box of native memory whose axes lie there in another order. It reads a few rows side by
 * side, so that each cache line of either end is used whole. Strides count bytes.
 */
final class Transpose {
  private static final int LINE_BYTES = 64;

  /** Rows that are a power of two apart share a set of the first cache, which holds so many. */
  private static final int ROWS = 8;

  private final long[] extents;
  private final long[] strides;

  /** The strides that {@link #pack} gives the box. */
  final long[] packed;

  /** The bytes that lie together at both ends: a cell, or the last axes whole. */
  private final long run;

  /** The axis along which runs follow each other once packed; -1 if the box is one run. */
  private final int across;

  /** The axis on which they are nearest in the source. */
  private final int along;

  Transpose(int cellBytes, long[] extents, long[] strides) {
    int last = extents.length - 1;
    long together = cellBytes;
    while (last >= 0 && (extents[last] == 1 || strides[last] == together)) {
      together *= extents[last--];
    }
    int nearest = last;
    for (int axis = 0; axis < last; axis++) {
      nearest = extents[axis] > 1 && strides[axis] < strides[nearest] ? axis : nearest;
    }
    long[] padded = extents.clone();
    if (last >= 0 && extents[last] * together % (4 * LINE_BYTES) == 0) {
      padded[last] += LINE_BYTES / together; // Or the rows would crowd a few sets of the cache.
    }
    this.extents = extents;
    this.strides = strides;
    this.packed = StridedCopy.packed(padded, cellBytes);
    this.run = together;
    this.across = last;
    this.along = nearest;
  }

  /** If not, a copy row by row wastes no cache line, and {@link #pack} must not be called. */
  boolean isNeeded() {
    return along != across && run < LINE_BYTES;
  }

  /** The size of a buffer for any box of so many bytes, with its padding and alignment. */
  static long bufferBytes(long boxBytes) {
    return boxBytes + boxBytes / 4 + LINE_BYTES;
  }

  /** Returns where in the buffer the box begins. */
  long pack(long from, long buffer) {
    long to = (buffer + LINE_BYTES - 1) & -LINE_BYTES;
    pack(0, from, to);
    return to;
  }

  private void pack(int axis, long from, long to) {
    if (axis == across) {
      packPlane(from, to);
      return;
    }
    for (long i = 0; i < (axis == along ? 1 : extents[axis]); i++) {
      pack(axis + 1, from + i * strides[axis], to + i * packed[axis]);
    }
  }

  private void packPlane(long from, long to) {
    int word = (int) Math.min(Long.lowestOneBit(run), Long.BYTES);
    for (long row = 0; row < extents[across]; ) {
      boolean several = extents[across] - row >= ROWS;
      for (long at = 0; at < run; at += word) {
        long source = from + row * strides[across] + at;
        long target = to + row * run + at;
        if (several) {
          packRows(word, source, target);
        } else {
          packRow(word, source, target);
        }
      }
      row += several ? ROWS : 1;
    }
  }

  private void packRows(int word, long from, long to) {
    long fromStep = strides[along];
    long toStep = packed[along];
    long fromRow = strides[across];
    long toRow = run;
    for (int left = (int) extents[along]; left > 0; left--, from += fromStep, to += toStep) {
      for (int row = 0; row < ROWS; row++) {
        copy(word, from + row * fromRow, to + row * toRow);
      }
    }
  }

  private void packRow(int word, long from, long to) {
    long fromStep = strides[along];
    long toStep = packed[along];
    for (int left = (int) extents[along]; left > 0; left--, from += fromStep, to += toStep) {
      copy(word, from, to);
    }
  }

  private static void copy(int word, long from, long to) {
    if (word == Long.BYTES) {
      ALL.set(JAVA_LONG_UNALIGNED, to, ALL.get(JAVA_LONG_UNALIGNED, from));
    } else if (word == Integer.BYTES) {
      ALL.set(JAVA_INT_UNALIGNED, to, ALL.get(JAVA_INT_UNALIGNED, from));
    } else if (word == Short.BYTES) {
      ALL.set(JAVA_SHORT_UNALIGNED, to, ALL.get(JAVA_SHORT_UNALIGNED, from));
    } else {
      ALL.set(JAVA_BYTE, to, ALL.get(JAVA_BYTE, from));
    }
  }
}
