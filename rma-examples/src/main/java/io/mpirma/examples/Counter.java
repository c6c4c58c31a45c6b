package io.mpirma.examples;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.BitSet;

/** A distributed counter: every rank draws tickets from one element on rank 0. */
public final class Counter {
  private Counter() {}

  /** Returns false, on rank 0, unless every ticket was drawn exactly once. */
  public static boolean run(Communicator world, int increments) {
    long[] tickets = new long[increments];
    try (Window.OfLong counter =
            Window.allocate(world, RmaElement.INT64, world.rank() == 0 ? 1 : 0);
        Window.OfLong drawn = Window.allocate(world, RmaElement.INT64, increments)) {
      long start = System.nanoTime();
      for (int i = 0; i < increments; i++) {
        tickets[i] = counter.fetchAdd(0, 0, 1);
      }
      world.barrier();
      double seconds = (System.nanoTime() - start) / 1e9;

      drawn.put(world.rank(), 0, tickets);
      world.barrier();
      if (world.rank() != 0) {
        return true;
      }
      long total = counter.get(0, 0);
      System.out.println("total " + total);
      System.out.printf(
          "%,.0f tickets/s on %d ranks from %s%n", (double) total / seconds, world.size(), counter);

      int expected = Math.multiplyExact(world.size(), increments);
      BitSet seen = new BitSet(expected);
      for (int rank = 0; rank < world.size(); rank++) {
        drawn.get(rank, 0, tickets);
        for (long ticket : tickets) {
          if (ticket >= 0 && ticket < expected) {
            seen.set((int) ticket);
          }
        }
      }
      System.out.printf("%d of %d tickets drawn exactly once%n", seen.cardinality(), expected);
      return total == expected && seen.cardinality() == expected;
    }
  }
}
