package io.mpirma.internal.window;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** Fetch-and-add on the CPU for every kind. Each is a full fence. */
final class Atomics {
  private static final VarHandle INTS = JAVA_INT.varHandle();
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  /** Elsewhere, such as on Arm without LSE, a later plain access may pass an atomic's store. */
  private static final boolean ATOMICS_FENCE = "amd64".equals(System.getProperty("os.arch"));

  private Atomics() {}

  static long add(ElementType kind, MemorySegment memory, long address, long bits) {
    return fenced(addUnfenced(kind, memory, address, bits));
  }

  static long fenced(long previous) {
    if (!ATOMICS_FENCE) {
      VarHandle.fullFence(); // Complete at the target.
    }
    return previous;
  }

  @SuppressWarnings("IfChainToSwitch") // The JIT folds a comparison of constants, but not a switch.
  private static long addUnfenced(ElementType kind, MemorySegment memory, long address, long bits) {
    if (kind.isLong()) {
      return (long) LONGS.getAndAdd(memory, address, bits);
    } else if (kind.isInt()) {
      return (int) INTS.getAndAdd(memory, address, (int) bits);
    } else if (kind == ElementType.FLOAT64) {
      return addDouble(memory, address, Double.longBitsToDouble(bits));
    } else if (kind == ElementType.FLOAT32) {
      return addFloat(memory, address, Float.intBitsToFloat((int) bits));
    }
    return addNarrow(memory, address, (int) bits, kind.isShort() ? 0xffff : 0xff);
  }

  private static long addDouble(MemorySegment memory, long address, double delta) {
    long old;
    long sum;
    do {
      old = (long) LONGS.getVolatile(memory, address);
      sum = Double.doubleToRawLongBits(Double.longBitsToDouble(old) + delta);
    } while (!(boolean) LONGS.compareAndSet(memory, address, old, sum));
    return old;
  }

  private static int addFloat(MemorySegment memory, long address, float delta) {
    int old;
    int sum;
    do {
      old = (int) INTS.getVolatile(memory, address);
      sum = Float.floatToRawIntBits(Float.intBitsToFloat(old) + delta);
    } while (!(boolean) INTS.compareAndSet(memory, address, old, sum));
    return old;
  }

  /**
   * Segments have no 8- or 16-bit atomics, so this swaps the enclosing int, which the window's
   * padding guarantees. A neighbour that changes meanwhile fails the swap and is kept.
   */
  private static int addNarrow(MemorySegment memory, long address, int delta, int ones) {
    long word = address & -Integer.BYTES;
    int position = (int) (address - word) * Byte.SIZE;
    int mask = ones << position;
    int old;
    int sum;
    do {
      old = (int) INTS.getVolatile(memory, word);
      sum = (old & ~mask) | ((old + (delta << position)) & mask);
    } while (!(boolean) INTS.compareAndSet(memory, word, old, sum));
    return old >>> position;
  }
}
