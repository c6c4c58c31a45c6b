package io.mpirma.examples.doctor;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.examples.bench.Windows;
import java.lang.reflect.Array;
import java.util.List;
import org.checkerframework.checker.nullness.qual.NonNull;

/** Every rank puts to, gets from and adds to every rank. */
final class SelfCheck {
  static final List<RmaElement<? extends Object>> ELEMENTS =
      List.of(
          RmaElement.INT8,
          RmaElement.UINT8,
          RmaElement.INT16,
          RmaElement.UINT16,
          RmaElement.INT32,
          RmaElement.UINT32,
          RmaElement.INT64,
          RmaElement.UINT64,
          RmaElement.ISIZE,
          RmaElement.USIZE,
          RmaElement.FLOAT32,
          RmaElement.FLOAT64);

  /** Enough for MPI's vector code, and with this delta two adds overflow a byte. */
  private static final int SUMS = 40;

  private static final byte DELTA = -100;

  private SelfCheck() {}

  /** Collective. A window holds the sums, and after them one element for each rank. */
  static <T extends @NonNull Object> boolean passes(
      Communicator world, RmaElement<T> element, boolean shared) {
    int me = world.rank();
    int size = world.size();
    boolean right = true;
    try (Window<T> window = Windows.allocate(world, element, (long) SUMS + size, shared)) {
      for (int peer = 0; peer < size; peer++) {
        T seen = element.newArray(1);
        window.put(peer, SUMS + me, filled(element, 1, mark(me, peer)));
        window.get(peer, SUMS + me, seen);
        right &= Array.getDouble(seen, 0) == mark(me, peer);
        window.fetchAdd(peer, 0, filled(element, SUMS, DELTA), element.newArray(SUMS));
        addOne(window, peer);
      }
      world.barrier();
      window.sync();
      T own = element.newArray(SUMS + size);
      window.readLocal(0, own);
      for (int i = 0; i < SUMS + size; i++) {
        long expected = i >= SUMS ? mark(i - SUMS, me) : (long) size * (i == 0 ? DELTA + 1 : DELTA);
        int unusedBits = Long.SIZE - Byte.SIZE * element.byteSize();
        right &= Array.getDouble(own, i) == (double) (expected << unusedBits >> unusedBits);
      }
    }
    return right;
  }

  private static byte mark(int from, int to) {
    return (byte) (1 + (from * 7 + to) % 100);
  }

  private static <T extends @NonNull Object> T filled(
      RmaElement<T> element, int count, byte value) {
    T array = element.newArray(count);
    for (int i = 0; i < count; i++) {
      Array.setByte(array, i, value);
    }
    return array;
  }

  private static void addOne(Window<?> window, int rank) {
    switch (window) {
      case Window.OfByte w -> w.fetchAdd(rank, 0, (byte) 1);
      case Window.OfShort w -> w.fetchAdd(rank, 0, (short) 1);
      case Window.OfInt w -> w.fetchAdd(rank, 0, 1);
      case Window.OfLong w -> w.fetchAdd(rank, 0, 1);
      case Window.OfFloat w -> w.fetchAdd(rank, 0, 1);
      case Window.OfDouble w -> w.fetchAdd(rank, 0, 1);
    }
  }
}
