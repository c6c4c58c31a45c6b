package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/**
 * The direct path: loads and stores on mapped memory. Each write ends in a full fence, as a flush
 * does, so that a read needs only to keep its place.
 */
final class DirectPath {
  private static final VarHandle BYTES = JAVA_BYTE.varHandle();
  private static final VarHandle SHORTS = JAVA_SHORT.varHandle();
  private static final VarHandle INTS = JAVA_INT.varHandle();
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  /**
   * The C library copies pieces of this size faster than the JVM does, and faster than it copies a
   * large block at once, for which it bypasses the cache.
   */
  private static final long PIECE_BYTES = 128 * 1024;

  private DirectPath() {}

  static void store(Cell cell, MemorySegment memory, long base, long index, long bits) {
    VarHandle.releaseFence(); // Earlier accesses stay before the store.
    if (cell == Cell.LONG || cell == Cell.DOUBLE) {
      LONGS.set(memory, base + index * Long.BYTES, bits);
    } else if (cell == Cell.INT || cell == Cell.FLOAT) {
      INTS.set(memory, base + index * Integer.BYTES, (int) bits);
    } else if (cell == Cell.SHORT) {
      SHORTS.set(memory, base + index * Short.BYTES, (short) bits);
    } else {
      BYTES.set(memory, base + index, (byte) bits);
    }
    VarHandle.fullFence(); // Complete at the target: no later load passes the store.
  }

  /** Volatile, so that a loop of gets sees a peer's put. */
  static long load(Cell cell, MemorySegment memory, long base, long index) {
    if (cell == Cell.LONG || cell == Cell.DOUBLE) {
      return (long) LONGS.getVolatile(memory, base + index * Long.BYTES);
    } else if (cell == Cell.INT || cell == Cell.FLOAT) {
      return (int) INTS.getVolatile(memory, base + index * Integer.BYTES);
    } else if (cell == Cell.SHORT) {
      return (short) SHORTS.getVolatile(memory, base + index * Short.BYTES);
    }
    return (byte) BYTES.getVolatile(memory, base + index);
  }

  static void write(
      MemorySegment memory, ValueLayout layout, long address, Object array, int offset, int count) {
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    MemorySegment.copy(array, offset, memory, layout, address, count);
    VarHandle.fullFence(); // Complete at the target.
  }

  static void read(
      MemorySegment memory, ValueLayout layout, long address, Object array, int offset, int count) {
    MemorySegment.copy(memory, layout, address, array, offset, count);
    VarHandle.acquireFence(); // Later reads, and the next turn of a loop, load afresh.
  }

  /** Copies a whole segment to {@code address} if {@code put}, and else from there. */
  static void transfer(
      boolean put, MemorySegment memory, Slots slots, long address, MemorySegment segment) {
    long bytes = segment.byteSize();
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    if (bytes >= PIECE_BYTES && segment.isNative()) {
      long slot = slots.claim(); // The copy goes by address, so the arena does not guard it.
      try {
        for (long done = 0; done < bytes; done += PIECE_BYTES) {
          Memory.copy(put, segment, done, address + done, Math.min(PIECE_BYTES, bytes - done));
        }
      } finally {
        slots.release(slot);
      }
    } else if (put) {
      MemorySegment.copy(segment, 0, memory, address, bytes);
    } else {
      MemorySegment.copy(memory, address, segment, 0, bytes);
    }
    VarHandle.fullFence(); // Complete at the target; or later reads load afresh.
  }

  static void addAll(
      Cell cell, Slots slots, long address, Object deltas, Object previous, int count) {
    long slot = slots.claim(); // Lets all of the adds finish before a close.
    try {
      for (int i = 0; i < count; i++) {
        long element = address + ((long) i << cell.shift);
        Bits.set(previous, i, Atomics.add(cell, ALL, element, Bits.get(deltas, i)));
      }
    } finally {
      slots.release(slot);
    }
  }

  /** As {@link Storage#start}, and complete but for a fence. */
  static void start(Cell cell, long address, long in, long out, long bytes) {
    if (out == 0) {
      MemorySegment.copy(ALL, in, ALL, address, bytes);
    } else if (in == 0) {
      MemorySegment.copy(ALL, address, ALL, out, bytes);
    } else {
      long[] word = new long[1];
      MemorySegment bits = MemorySegment.ofArray(word);
      for (long done = 0; done < bytes; done += cell.bytes()) {
        MemorySegment.copy(ALL, in + done, bits, 0, cell.bytes());
        word[0] = Atomics.add(cell, ALL, address + done, word[0]);
        MemorySegment.copy(bits, 0, ALL, out + done, cell.bytes());
      }
    }
  }
}
