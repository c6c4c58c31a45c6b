package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** A distributed counter: every rank draws tickets from one element on rank 0. */
public final class Counter {
  private Counter() {}

  /** Returns false, on rank 0, unless every ticket was drawn exactly once. */
  public static boolean run(Communicator world, int increments) {
    long[] tickets = new long[increments];
    try (Window.OfLong counter =
        Window.allocate(world, RmaElement.INT64, world.rank() == 0 ? 1 : 0)) {
      long start = System.nanoTime();
      for (int i = 0; i < increments; i++) {
        tickets[i] = counter.fetchAdd(0, 0, 1);
      }
      world.barrier();
      double seconds = (System.nanoTime() - start) / 1e9;

      List<long[]> drawn = world.gather(RmaElement.INT64, 0, tickets);
      if (world.rank() != 0) {
        return true;
      }
      long total = counter.get(0, 0);
      System.out.println("total " + total);
      System.out.printf(
          "%,.0f tickets/s on %d ranks from %s%n", (double) total / seconds, world.size(), counter);

      int expected = Math.multiplyExact(world.size(), increments);
      BitSet seen = new BitSet(expected);
      drawn.stream()
          .flatMapToLong(Arrays::stream)
          .filter(ticket -> ticket >= 0 && ticket < expected)
          .forEach(ticket -> seen.set((int) ticket));
      System.out.printf("%d of %d tickets drawn exactly once%n", seen.cardinality(), expected);
      return total == expected && seen.cardinality() == expected;
    }
  }
}
