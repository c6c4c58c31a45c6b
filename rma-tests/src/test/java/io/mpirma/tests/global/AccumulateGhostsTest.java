package io.mpirma.tests.global;

import static io.mpirma.RmaElement.FLOAT64;
import static io.mpirma.RmaElement.INT64;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a serial model cannot show: the order of arrivals, races, and calls that differ. */
class AccumulateGhostsTest {
  private static void fill(GlobalGrid<long[]> grid, long value) {
    long[] cells = new long[(int) (grid.local().byteSize() / Long.BYTES)];
    Arrays.fill(cells, value);
    grid.local().copyFrom(MemorySegment.ofArray(cells));
  }

  /**
   * The middle cell is 1, and gets 2^53 and -2^53, so it ends as 0 or 1 by their order. One end
   * starts only once the other has sent both its deposit and its next update.
   */
  @OnEachGlobalPath
  void theSumIsTheSameWhicheverNeighbourIsLate(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          try (GlobalGrid<double[]> grid = GlobalGrid.builder(FLOAT64, 3).ghosts(1).build(world);
              Communicator ends = world.split(world.rank() == grid.owner(1) ? 1 : 0, 0)) {
            int place = (int) grid.box(world.rank()).start(0);
            double[][] blocks = {{0, 0, 0x1p53}, {0, 1, 0}, {-0x1p53, 0, 0}};
            double[] sums = new double[2];
            for (int late = 0; late <= 2; late += 2) {
              grid.local().copyFrom(MemorySegment.ofArray(blocks[place]));
              if (place == late) {
                ends.barrier();
              }
              grid.accumulateGhosts();
              grid.startGhosts();
              if (place == 2 - late) {
                ends.barrier();
              }
              grid.awaitGhosts();
              sums[late / 2] = grid.local().getAtIndex(JAVA_DOUBLE, grid.localIndex(1));
            }
            assertThat(sums).containsOnly(grid.owner(0) < grid.owner(2) ? 0 : 1);
          }
        });
  }

  @OnEachGlobalPath
  void depositsAndRacingAccumulatesLoseNothing(Access access) {
    int times = Setup.scaled(200, 20);
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid =
              GlobalGrid.builder(INT64, 2, 300)
                  .ghosts(1, 300)
                  .periodic(0, 1)
                  .cuts(0, 1)
                  .build(world)) {
            long[] ones = LongStream.generate(() -> 1).limit(900).toArray();
            Threads patches =
                Threads.start(
                    Thread.ofPlatform(),
                    1,
                    _ -> {
                      for (int i = 0; i < times; i++) {
                        grid.accumulate(GridModel.all(grid), ones);
                      }
                    });
            for (int i = 0; i < times; i++) {
              // All but the middle third of the middle row are ghosts.
              for (long at : new long[] {0, 300, 600, 900, 1500, 1800, 2100, 2400}) {
                MemorySegment.copy(ones, 0, grid.local(), JAVA_LONG, at * Long.BYTES, 300);
              }
              grid.accumulateGhosts();
            }
            patches.join();
            world.barrier();
            long[] cells = new long[600];
            grid.get(GridModel.all(grid), cells);
            assertThat(cells).containsOnly((8L + 2) * times);
          }
        });
  }

  @OnEachGlobalPath
  void neighboursThatMakeDifferentCallsBothThrowAndStayInStep(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          for (long face : new long[] {1, 300_000}) {
            try (GlobalGrid<long[]> grid =
                GlobalGrid.builder(INT64, 3, face)
                    .cuts(0, 1, 2)
                    .ghosts(1, 0)
                    .periodic(0)
                    .build(world)) {
              fill(grid, 1 + world.rank());
              long[] before = grid.local().toArray(JAVA_LONG);
              assertThatThrownBy(world.rank() == 0 ? grid::updateGhosts : grid::accumulateGhosts)
                  .isInstanceOf(CollectiveMismatchException.class)
                  .hasMessageContaining(
                      world.rank() == 0 ? "accumulates them" : "but rank 0 updates them");
              if (world.rank() == 0) {
                assertThat(Arrays.mismatch(grid.local().toArray(JAVA_LONG), before)).isEqualTo(-1);
              }
              // Each deposit counts once: its own, and a ghost of each of the other two.
              grid.accumulateGhosts();
              long[] expected = new long[before.length];
              Arrays.fill(expected, (int) face, (int) (2 * face), 1 + 2 + 3);
              assertThat(Arrays.mismatch(grid.local().toArray(JAVA_LONG), expected)).isEqualTo(-1);
            }
          }
        });
  }

  @Test
  void aNeighbourThatClosesInPlaceOfAnAccumulateIsNamed() {
    Ranks.run(
        2,
        world -> {
          try (GlobalGrid<long[]> grid =
              GlobalGrid.builder(INT64, 2, 100_000).cuts(0, 1).ghosts(1).build(world)) {
            if (world.rank() == 0) {
              assertThatThrownBy(grid::accumulateGhosts)
                  .isInstanceOf(CollectiveMismatchException.class)
                  .hasMessageContainingAll("rank 0 accumulates", "rank 1 is closing it");
            }
          }
        });
  }

  /** The longer faces exceed a channel's credit, and so are queued. */
  @Test
  void ghostCallsAllocateNothing() {
    Ranks.run(
        2,
        world -> {
          ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
          for (long face : new long[] {10, 40_000}) {
            try (GlobalGrid<long[]> grid =
                GlobalGrid.builder(INT64, 2, face)
                    .cuts(0, 1)
                    .ghosts(1)
                    .periodic(0, 1)
                    .build(world)) {
              long most = Long.MAX_VALUE;
              long least = Long.MAX_VALUE;
              for (int round = 0; round < 500 && most > 0; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                grid.updateGhosts();
                grid.accumulateGhosts();
                grid.startGhosts();
                grid.awaitGhosts();
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
                most = world.allReduce(least, Reduction.MAX);
              }
              assertThat(least).as("bytes with a face of %d", face).isZero();
            }
          }
        });
  }
}
