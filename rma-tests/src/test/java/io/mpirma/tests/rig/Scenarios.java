package io.mpirma.tests.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.concurrent.ExecutionException;

/** Programs that expose a build's fault, for tests that differ in how MPI was started. */
public final class Scenarios {
  private Scenarios() {}

  /** On 4 ranks: the even ones add 1 and the odd ones 1000, each in a window of their own. */
  public static void siblingsAllocateAtOnce(Communicator world, int rounds) {
    long delta = world.rank() % 2 == 0 ? 1 : 1000;
    try (Communicator half = world.split(world.rank() % 2, 0)) {
      for (int round = 0; round < rounds; round++) {
        world.barrier();
        try (Window.OfLong window = Window.allocate(half, RmaElement.INT64, 1)) {
          for (int i = 0; i < 100; i++) {
            window.fetchAdd(0, 0, delta);
          }
          half.barrier();
          assertThat(window.get(0, 0)).as("round %d", round).isEqualTo(200 * delta);
        }
      }
    }
  }

  /** Compiled code finds a null by SIGSEGV, which kills a JVM whose handler was replaced. */
  public static void catchNullPointers(Communicator world)
      throws ExecutionException, InterruptedException {
    try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1)) {
      window.fetchAdd(0, 0, 1);
      Threads.run(
          4,
          _ -> {
            int[][] arrays = new int[1000][1];
            arrays[999] = null;
            int caught = 0;
            for (int i = 0; i < 3_000_000; i++) {
              caught += failsOn(arrays[i < 1_000_000 ? 0 : i % 1000]);
              if (i % 300_000 == 0) {
                System.gc(); // A safepoint stops compiled loops by the same signal.
              }
            }
            assertThat(caught).isEqualTo(2_000);
          });
    }
  }

  @SuppressWarnings("CatchNullPointerException") // Catching it is the scenario.
  private static int failsOn(int[] array) {
    try {
      return array[0];
    } catch (NullPointerException _) {
      return 1;
    }
  }
}
