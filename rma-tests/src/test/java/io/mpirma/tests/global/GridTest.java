package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.RankFailedException;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class GridTest {
  private static GlobalGrid.Builder<long[]> longs(long... shape) {
    return GlobalGrid.builder(RmaElement.INT64, shape);
  }

  private static Box box(long top, long left, long bottom, long right) {
    return Box.of(new long[] {top, left}, new long[] {bottom, right});
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void racingAccumulatesLoseNothing(Access access) {
    int times = Setup.scaled(access == Access.CALLS ? 50 : 500, 20);
    Ranks.run(
        3,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid = longs(30, 40).build(world)) {
            long[] cells = new long[1200];
            Arrays.fill(cells, 1);
            Threads.run(
                2,
                _ -> {
                  for (int i = 0; i < times; i++) {
                    grid.accumulate(GridModel.all(grid), cells);
                  }
                });
            world.barrier();
            grid.get(GridModel.all(grid), cells);
            assertThat(cells).containsOnly(6L * times);
          }
        });
  }

  /** The owner makes no call until the last patch has come. */
  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void aSleepingOwnerIsServed(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid = longs(2, 2).cuts(0, 1).build(world)) {
            MemorySegment local = grid.local();
            if (grid.owner(1, 0) == world.rank()) {
              while (local.get(JAVA_LONG, 0) != -1) {
                Thread.sleep(5);
              }
            } else {
              long[] row = {3, 4};
              grid.put(box(1, 0, 2, 2), row);
              grid.accumulate(box(1, 0, 2, 2), row);
              grid.get(box(1, 0, 2, 2), row);
              grid.put(box(1, 0, 2, 1), new long[] {-1});
              assertThat(row).containsExactly(6, 8);
            }
          }
        });
  }

  /** Rank 0 makes no call between its start and the end of rank 1's update. */
  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void ghostsTravelWhileARankSleeps(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          for (long face : new long[] {2_000, 400_000}) {
            try (GlobalGrid<long[]> grid = longs(2, face).cuts(0, 1).ghosts(1).build(world)) {
              if (world.rank() == 0) {
                grid.startGhosts();
                while (grid.local().getAtIndex(JAVA_LONG, grid.localIndex(0, 0)) == 0) {
                  Thread.sleep(5);
                }
                grid.awaitGhosts();
              } else {
                grid.updateGhosts();
                grid.put(box(0, 0, 1, 1), new long[] {1});
              }
            }
          }
        });
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void aRankThatRunsAheadChangesNoGhostEarly(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid = longs(3).ghosts(1).periodic(0).build(world)) {
            for (long step = 1; step <= 60; step++) {
              grid.local().setAtIndex(JAVA_LONG, 1, step);
              grid.updateGhosts();
              Thread.sleep(step % 10 == world.rank() ? 2 : 0);
              assertThat(grid.local().toArray(JAVA_LONG)).containsExactly(step, step, step);
            }
          }
        });
  }

  @Test
  void anUpdateWaitsForNeighboursOnly() {
    Ranks.run(
        3,
        world -> {
          try (GlobalGrid<long[]> grid = longs(3).ghosts(1).build(world)) {
            if (world.rank() == grid.owner(0)) {
              grid.updateGhosts();
              world.barrier();
            } else if (world.rank() == grid.owner(1)) {
              grid.startGhosts();
              world.barrier();
              grid.awaitGhosts();
            } else {
              world.barrier();
              grid.updateGhosts();
            }
          }
        });
  }

  @Test
  void cutsSayWhereBlocksMeetAndRanksBeyondThemGetNone() {
    Ranks.run(
        4,
        world -> {
          try (GlobalGrid<long[]> grid = longs(9, 4).cuts(0, 1, 6).ghosts(2).build(world)) {
            assertThat(grid.box(grid.owner(5, 3)))
                .isEqualTo(box(1, 0, 6, 4))
                .hasToString("[1:6, 0:4]");
            assertThat(grid.box(3).count()).isZero();
            if (world.rank() == 3) {
              assertThat(grid.local().byteSize()).isZero();
              assertThatThrownBy(() -> grid.localIndex(0, 0)).isInstanceOf(RangeException.class);
            } else {
              assertThat(new long[] {grid.stride(0), grid.stride(1)}).containsExactly(8, 1);
            }
          }
        });
  }

  @OnEachGlobalPath
  void aRefusedCallWritesNothing(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid = longs(4, 2).ghosts(1).build(world)) {
            long[] ones = new long[20];
            Arrays.fill(ones, 1);
            MemorySegment segment = MemorySegment.ofArray(ones);
            Box all = GridModel.all(grid);
            assertThatThrownBy(() -> grid.put(box(0, 0, 5, 2), ones))
                .isInstanceOf(RangeException.class)
                .hasMessageContainingAll("put of [0:5, 0:2]", "[4, 2]", "axis 0");
            assertThatThrownBy(() -> grid.accumulate(box(0, -1, 4, 2), ones))
                .isInstanceOf(RangeException.class);
            assertThatThrownBy(() -> grid.get(box(0, 0, Long.MAX_VALUE, Long.MAX_VALUE), ones))
                .isInstanceOf(RangeException.class);
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> grid.put(all, Arrays.copyOf(ones, 7)))
                .withMessageContaining("needs 8 elements, but was given 7");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> grid.put(all, segment.asSlice(1)));
            assertThatIllegalArgumentException()
                .isThrownBy(() -> grid.get(all, segment.asReadOnly()));
            assertThatIllegalArgumentException()
                .isThrownBy(() -> grid.put(Box.of(new long[1], new long[] {1}), ones));
            MemorySegment freed;
            try (Arena arena = Arena.ofConfined()) {
              freed = arena.allocate(64);
            }
            assertThatIllegalStateException().isThrownBy(() -> grid.accumulate(all, freed));
            assertThatThrownBy(() -> grid.box(2)).isInstanceOf(RankException.class);
            assertThatThrownBy(() -> grid.owner(4, 0)).isInstanceOf(RangeException.class);
            assertThatIllegalArgumentException().isThrownBy(() -> grid.owner(0));
            assertThatThrownBy(() -> grid.localIndex(2, 3)).isInstanceOf(RangeException.class);
            world.barrier();
            assertThat(ones).containsOnly(1);
            assertThat(grid.local().toArray(JAVA_LONG)).containsOnly(0);
          }
        });
  }

  @Test
  void aBoxOutsideAPeriodicGridIsToldThatPatchesDoNotWrap() {
    Ranks.run(
        2,
        world -> {
          try (GlobalGrid<long[]> grid = longs(4, 4).periodic(1).build(world)) {
            assertThatThrownBy(() -> grid.get(box(0, -1, 1, 1), new long[2]))
                .isInstanceOf(RangeException.class)
                .hasMessageContainingAll("axis 1", "patches do not wrap");
            assertThatThrownBy(() -> grid.get(box(-1, 0, 1, 1), new long[2]))
                .hasMessageEndingWith("axis 0");
          }
        });
  }

  @Test
  void anAlignmentThatDiffersOrCannotBeMetIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          try (GlobalGrid<long[]> early = longs(8).cuts(0, 2).build(world);
              GlobalGrid<long[]> late = longs(8).cuts(0, 6).build(world);
              GlobalGrid<long[]> columns = longs(4, 4).cuts(1, 2).build(world);
              Communicator alone = world.split(world.rank(), 0);
              GlobalGrid<long[]> own = longs(4).build(alone);
              Communicator reversed = world.split(0, -world.rank());
              GlobalGrid<long[]> backwards = longs(4).build(reversed)) {
            assertRefused(world, longs(4).alignedWith(early), "the same");
            assertRefused(world, longs(4).alignedWith(own), "on the same ranks");
            assertRefused(world, longs(4).alignedWith(backwards), "on the same ranks");
            assertRefused(world, longs(4).alignedWith(columns), "cut on axis 1");
            assertRefused(world, longs(4).alignedWith(early).cuts(0), "how to cut axis 0");
            assertRefused(world, longs(4, 2).alignedWith(early).cuts(1, 1), "how to cut axis 1");
            assertThatThrownBy(
                    () -> longs(4).alignedWith(world.rank() == 0 ? early : late).build(world))
                .isInstanceOf(AllocationException.class)
                .hasMessageContaining("the same");
            try (GlobalGrid<long[]> vectors = longs(4, 3).alignedWith(late).cuts(1).build(world);
                GlobalGrid<long[]> scalars = longs(5).alignedWith(vectors).build(world)) {
              assertThat(vectors.box(1)).hasToString("[3:4, 0:3]");
              assertThat(scalars.box(1)).hasToString("[3:5]");
            }
          }
        });
  }

  @Test
  void oneRanksBadPlanIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          assertRefused(world, longs(), "1 to 8 axes");
          assertRefused(world, longs(1, 1, 1, 1, 1, 1, 1, 1, 1), "1 to 8 axes");
          assertRefused(world, longs(-1), "0 or more");
          assertRefused(world, longs(4).ghosts(-1), "0 or more");
          assertRefused(world, longs(4, 4).ghosts(1, -1), "0 or more");
          assertRefused(world, longs(4).ghosts(1, 1), "one for each axis");
          assertRefused(world, longs(4, 4, 4).ghosts(1, 1), "one for each axis");
          assertRefused(world, longs(1L << 40, 1L << 40), "no memory holds");
          assertRefused(world, longs(4).periodic(1), "axes run from 0 to 0");
          assertRefused(world, longs(4).cuts(-1), "axes run from 0 to 0");
          assertRefused(world, longs(4).cuts(0, 5), "must ascend");
          assertRefused(world, longs(4).cuts(0, 3, 2), "must ascend");
          assertRefused(world, longs(4).cuts(0, 1, 2), "3 blocks for 2 ranks");
          assertRefused(world, longs(4).ghosts(1), "the same");
          assertRefused(world, GlobalGrid.builder(RmaElement.UINT64, 4), "the same");
          assertThatThrownBy(() -> longs(1L << 29, 1L << 29).build(world))
              .isInstanceOf(AllocationException.class);
          assertThatThrownBy(() -> longs(1L << 50).cuts(0, 1).build(world))
              .isInstanceOf(AllocationException.class);
          assertThatThrownBy(() -> longs(4, 4).ghosts(world.rank(), 1 - world.rank()).build(world))
              .isInstanceOf(AllocationException.class);
          (world.rank() == 0 ? longs(4, 4).ghosts(1) : longs(4, 4).ghosts(1, 1))
              .build(world)
              .close();
        });
  }

  private static void assertRefused(Communicator world, GlobalGrid.Builder<?> bad, String cause) {
    assertThatThrownBy(() -> (world.rank() == 1 ? bad : longs(4)).build(world))
        .isInstanceOf(AllocationException.class)
        .hasMessageContainingAll("rank 1", cause);
  }

  @OnEachGlobalPath
  void callsOutOfOrderOrAfterTheCloseAreRefused(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          GlobalGrid<long[]> grid = longs(4).ghosts(1).build(world);
          MemorySegment local = grid.local();
          assertThatIllegalStateException()
              .isThrownBy(grid::awaitGhosts)
              .withMessageContaining("without startGhosts()");
          grid.startGhosts();
          assertThatIllegalStateException()
              .isThrownBy(grid::updateGhosts)
              .withMessageContaining("awaitGhosts() first");
          assertThatIllegalStateException()
              .isThrownBy(grid::accumulateGhosts)
              .withMessageContaining("awaitGhosts() first");
          grid.close();
          grid.close();
          assertThatIllegalStateException().isThrownBy(() -> local.get(JAVA_LONG, 0));
          assertThatIllegalStateException().isThrownBy(grid::local);
          assertThatIllegalStateException().isThrownBy(grid::awaitGhosts);
          assertThatIllegalStateException().isThrownBy(grid::updateGhosts);
          assertThatIllegalStateException().isThrownBy(grid::accumulateGhosts);
          assertThatIllegalStateException()
              .isThrownBy(() -> grid.get(GridModel.all(grid), new long[4]));
          assertThatIllegalStateException().isThrownBy(() -> grid.load(Path.of("none.npy")));
        });
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void aNeighbourThatClosesInPlaceOfAnUpdateIsNamed(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalGrid<long[]> grid = longs(2, 400_000).cuts(0, 1).ghosts(1).build(world)) {
            grid.updateGhosts();
            if (world.rank() == 0) {
              assertThatThrownBy(grid::updateGhosts)
                  .isInstanceOf(CollectiveMismatchException.class)
                  .hasMessageContaining("rank 1 is closing it");
            }
          }
        });
  }

  @Test
  void aNeighbourThatThrowsInPlaceOfAnUpdateEndsTheJob() {
    String out =
        Cause.assertEndsTheJob(
                Job.of(2),
                () -> {
                  try (Mpi mpi = Mpi.init();
                      GlobalGrid<long[]> grid = longs(4).ghosts(1).build(mpi.world())) {
                    Cause.throwOn(1, mpi.world());
                    try {
                      grid.updateGhosts();
                    } catch (RankFailedException e) {
                      System.out.println("told of rank " + e.rank());
                      throw e;
                    }
                  }
                })
            .out();
    assertThat(out).contains("told of rank 1");
  }

  @OnEachGlobalPath
  @Tag(Setup.EXHAUSTIVE)
  void aBlockMayExceedTwoGibibytes(Access access) {
    String file = Scratch.file("npy").toString();
    long side = 46_400;
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalGrid<byte[]> grid =
              GlobalGrid.builder(RmaElement.INT8, side, side)
                  .cuts(0, side - 1)
                  .ghosts(1)
                  .periodic(0, 1)
                  .build(world)) {
            Box corner = box(side - 2, side - 2, side, side);
            byte[] cells = {1, 2, 3, 4};
            if (world.rank() == 1) {
              grid.put(corner, cells);
              grid.accumulate(corner, cells);
            }
            grid.save(Path.of(file));
            grid.put(corner, new byte[4]);
            grid.load(Path.of(file));
            grid.updateGhosts();
            grid.get(corner, cells);
            assertThat(cells).containsExactly(2, 4, 6, 8);
            assertThat(grid.local().get(JAVA_BYTE, grid.localIndex(side - 2, -1)))
                .isEqualTo((byte) 4);
            assertThat(grid.local().get(JAVA_BYTE, grid.localIndex(side - 1, side - 1)))
                .isEqualTo((byte) 8);
          }
          if (world.rank() == 0) {
            Files.delete(Path.of(file));
          }
        });
  }
}
