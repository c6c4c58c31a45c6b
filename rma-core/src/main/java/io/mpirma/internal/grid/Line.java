package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;

/**
 * What is done to lines of evenly spaced cells. The loops over addresses are apart from those over
 * segments, so that what patches teach the JIT about their segments does not slow the ghosts.
 *
 * <p>Between addresses, a line may have a twin that is done in the same loop. The ghosts at the two
 * ends of a row mirror cells next to each other's, so one pass fetches half as much memory as two.
 *
 * @param adds whether it adds to the target, or else copies
 * @param clears whether an add between addresses leaves zero at its source
 * @param fromTwin the bytes from a cell of the source to its twin
 * @param toTwin the same in the target; with both 0, there is no twin
 */
record Line(boolean adds, boolean clears, long fromTwin, long toTwin) {
  static final Line COPY = new Line(false, false, 0, 0);
  static final Line ADD = new Line(true, false, 0, 0);

  /** A shorter line is done faster cell by cell. */
  private static final int SHORTEST_BULK = 8;

  /** An add from a program's segment costs a call for each cell, unless they lie together. */
  boolean suitsColumns(MemorySegment from) {
    return !adds || from.equals(ALL);
  }

  private boolean hasTwin() {
    return (fromTwin | toTwin) != 0;
  }

  /**
   * Does {@code lines} lines of {@code length} cells. A step leads from a cell to the next in its
   * line, and a pitch from a line to the next.
   */
  void run(
      ElementType kind,
      MemorySegment from,
      long source,
      long fromStep,
      long fromPitch,
      MemorySegment to,
      long target,
      long toStep,
      long toPitch,
      long length,
      long lines) {
    if (fromStep == kind.bytes() && toStep == kind.bytes() && length >= SHORTEST_BULK) {
      bulk(kind, from, source, fromPitch, to, target, toPitch, length, lines);
      if (hasTwin()) {
        bulk(kind, from, source + fromTwin, fromPitch, to, target + toTwin, toPitch, length, lines);
      }
    } else {
      for (long i = 0; i < lines; i++, source += fromPitch, target += toPitch) {
        cellByCell(kind, from, source, fromStep, to, target, toStep, length);
      }
    }
  }

  /** Has the loop over lines itself, because a call for each would cost as much as a short copy. */
  private void bulk(
      ElementType kind,
      MemorySegment from,
      long source,
      long fromPitch,
      MemorySegment to,
      long target,
      long toPitch,
      long length,
      long lines) {
    long bytes = length * kind.bytes();
    if (adds) {
      for (long i = 0; i < lines; i++, source += fromPitch, target += toPitch) {
        kind.add(from, source, to, target, length);
        if (clears) {
          Zeros.write(source, bytes);
        }
      }
    } else {
      for (long i = 0; i < lines; i++, source += fromPitch, target += toPitch) {
        MemorySegment.copy(from, source, to, target, bytes);
      }
    }
  }

  private void cellByCell(
      ElementType kind,
      MemorySegment from,
      long source,
      long fromStep,
      MemorySegment to,
      long target,
      long toStep,
      long length) {
    int size = kind.bytes();
    if (from.equals(ALL) && to.equals(ALL)) {
      if (adds) {
        addNative(kind, source, fromStep, target, toStep, length);
      } else {
        copyNative(size, source, fromStep, target, toStep, length);
      }
    } else if (adds && fromStep == size && toStep == size) {
      kind.add(from, source, to, target, length);
    } else if (adds) {
      for (long i = 0; i < length; i++) {
        kind.add(from, source + i * fromStep, to, target + i * toStep, 1);
      }
    } else {
      for (long i = 0; i < length; i++) {
        copyCell(size, from, source + i * fromStep, to, target + i * toStep);
      }
    }
  }

  private void copyNative(
      int size, long source, long fromStep, long target, long toStep, long length) {
    for (long i = 0; i < length; i++, source += fromStep, target += toStep) {
      copyCell(size, ALL, source, ALL, target);
      if (hasTwin()) {
        copyCell(size, ALL, source + fromTwin, ALL, target + toTwin);
      }
    }
  }

  private void addNative(
      ElementType kind, long source, long fromStep, long target, long toStep, long length) {
    int size = kind.bytes();
    boolean floating = kind == ElementType.FLOAT64 || kind == ElementType.FLOAT32;
    for (long i = 0; i < length; i++, source += fromStep, target += toStep) {
      addCell(size, floating, source, target);
      if (hasTwin()) {
        addCell(size, floating, source + fromTwin, target + toTwin);
      }
    }
  }

  private void addCell(int size, boolean floating, long source, long target) {
    if (!floating) {
      store(size, ALL, target, load(size, ALL, target) + load(size, ALL, source));
    } else if (size == Double.BYTES) {
      double sum = ALL.get(JAVA_DOUBLE_UNALIGNED, target) + ALL.get(JAVA_DOUBLE_UNALIGNED, source);
      ALL.set(JAVA_DOUBLE_UNALIGNED, target, sum);
    } else {
      float sum = ALL.get(JAVA_FLOAT_UNALIGNED, target) + ALL.get(JAVA_FLOAT_UNALIGNED, source);
      ALL.set(JAVA_FLOAT_UNALIGNED, target, sum);
    }
    if (clears) {
      store(size, ALL, source, 0);
    }
  }

  private static void copyCell(
      int size, MemorySegment from, long source, MemorySegment to, long target) {
    store(size, to, target, load(size, from, source));
  }

  private static long load(int size, MemorySegment from, long at) {
    if (size == Long.BYTES) {
      return from.get(JAVA_LONG_UNALIGNED, at);
    } else if (size == Integer.BYTES) {
      return from.get(JAVA_INT_UNALIGNED, at);
    }
    return size == Short.BYTES ? from.get(JAVA_SHORT_UNALIGNED, at) : from.get(JAVA_BYTE, at);
  }

  private static void store(int size, MemorySegment to, long at, long bits) {
    if (size == Long.BYTES) {
      to.set(JAVA_LONG_UNALIGNED, at, bits);
    } else if (size == Integer.BYTES) {
      to.set(JAVA_INT_UNALIGNED, at, (int) bits);
    } else if (size == Short.BYTES) {
      to.set(JAVA_SHORT_UNALIGNED, at, (short) bits);
    } else {
      to.set(JAVA_BYTE, at, (byte) bits);
    }
  }
}
