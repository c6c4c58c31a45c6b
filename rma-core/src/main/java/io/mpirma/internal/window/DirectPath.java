package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.PinnedCopy;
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

  /** Every thread of the JVM may have to wait for one of its copies, so none is longer. */
  private static final int LONGEST_COPY = 1 << 20;

  private DirectPath() {}

  static void store(ElementType kind, MemorySegment memory, long base, long index, long bits) {
    VarHandle.releaseFence(); // Earlier accesses stay before the store.
    if (kind.isLong() || kind == ElementType.FLOAT64) {
      LONGS.set(memory, base + index * Long.BYTES, bits);
    } else if (kind.isInt() || kind == ElementType.FLOAT32) {
      INTS.set(memory, base + index * Integer.BYTES, (int) bits);
    } else if (kind.isShort()) {
      SHORTS.set(memory, base + index * Short.BYTES, (short) bits);
    } else {
      BYTES.set(memory, base + index, (byte) bits);
    }
    VarHandle.fullFence(); // Complete at the target: no later load passes the store.
  }

  /** Volatile, so that a loop of gets sees a peer's put. */
  static long load(ElementType kind, MemorySegment memory, long base, long index) {
    if (kind.isLong() || kind == ElementType.FLOAT64) {
      return (long) LONGS.getVolatile(memory, base + index * Long.BYTES);
    } else if (kind.isInt() || kind == ElementType.FLOAT32) {
      return (int) INTS.getVolatile(memory, base + index * Integer.BYTES);
    } else if (kind.isShort()) {
      return (short) SHORTS.getVolatile(memory, base + index * Short.BYTES);
    }
    return (byte) BYTES.getVolatile(memory, base + index);
  }

  /** Copies part of an array to {@code address} if {@code put}, and else from there. */
  static void transfer(
      boolean put,
      MemorySegment memory,
      Slots slots,
      ValueLayout layout,
      long address,
      Object array,
      int offset,
      int count) {
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    if (count * layout.byteSize() <= LONGEST_COPY) {
      copy(put, memory, layout, address, array, offset, count);
    } else {
      long slot = slots.claim(); // Lets all of the pieces finish before a close.
      try {
        for (int done = 0, piece; done < count; done += piece) {
          piece = (int) Math.min(count - done, LONGEST_COPY / layout.byteSize());
          copy(put, ALL, layout, address + done * layout.byteSize(), array, offset + done, piece);
        }
      } finally {
        slots.release(slot);
      }
    }
    complete(put);
  }

  private static void copy(
      boolean put,
      MemorySegment memory,
      ValueLayout layout,
      long address,
      Object array,
      int offset,
      int count) {
    if (put) {
      MemorySegment.copy(array, offset, memory, layout, address, count);
    } else {
      MemorySegment.copy(memory, layout, address, array, offset, count);
    }
  }

  private static void complete(boolean put) {
    if (put) {
      VarHandle.fullFence(); // Complete at the target.
    } else {
      VarHandle.acquireFence(); // Later reads, and the next turn of a loop, load afresh.
    }
  }

  /** Copies a whole segment to {@code address} if {@code put}, and else from there. */
  static void transfer(
      boolean put, MemorySegment memory, Slots slots, long address, MemorySegment segment) {
    long bytes = segment.byteSize();
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    if (bytes < PinnedCopy.LEAST_BYTES) {
      copy(put, memory, address, segment, 0, bytes);
    } else {
      long slot = slots.claim(); // Lets all of the pieces finish before a close.
      try {
        // A fault in a mapped file is an exception in the JVM's copy, but a crash in C's.
        if (segment.isNative() && !segment.isMapped()) {
          PinnedCopy.run(put, segment, address);
        } else {
          for (long done = 0; done < bytes; done += LONGEST_COPY) {
            copy(put, ALL, address + done, segment, done, Math.min(LONGEST_COPY, bytes - done));
          }
        }
      } finally {
        slots.release(slot);
      }
    }
    complete(put);
  }

  private static void copy(
      boolean put, MemorySegment memory, long address, MemorySegment segment, long at, long bytes) {
    if (put) {
      MemorySegment.copy(segment, at, memory, address, bytes);
    } else {
      MemorySegment.copy(memory, address, segment, at, bytes);
    }
  }

  static void addAll(
      ElementType kind, Slots slots, long address, Object deltas, Object previous, int count) {
    long slot = slots.claim(); // Lets all of the adds finish before a close.
    try {
      for (int i = 0; i < count; i++) {
        long element = address + ((long) i << kind.shift);
        ElementType.setBits(
            previous, i, Atomics.add(kind, ALL, element, ElementType.bitsAt(deltas, i)));
      }
    } finally {
      slots.release(slot);
    }
  }

  /** As {@link Storage#start}, and complete but for a fence. */
  static void start(
      Operation operation, ElementType kind, long address, long in, long out, long bytes) {
    if (operation == Operation.PUT) {
      MemorySegment.copy(ALL, in, ALL, address, bytes);
    } else if (operation == Operation.GET) {
      MemorySegment.copy(ALL, address, ALL, out, bytes);
    } else {
      long[] word = new long[1];
      MemorySegment bits = MemorySegment.ofArray(word);
      for (long done = 0; done < bytes; done += kind.bytes()) {
        MemorySegment.copy(ALL, in + done, bits, 0, kind.bytes());
        word[0] = Atomics.add(kind, ALL, address + done, word[0]);
        MemorySegment.copy(bits, 0, ALL, out + done, kind.bytes());
      }
    }
  }
}
