package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code copyFrom} matches a serial model, or is refused on every rank. */
@Tag(Setup.LONG)
class GridCopyTest {
  private static final byte UNTOUCHED = 77;

  @ParameterizedTest
  @MethodSource("io.mpirma.tests.global.GridModelTest#rankCounts")
  @Tag(Setup.MATRIX)
  void randomCopiesMatchTheModel(int ranks) {
    int count = Setup.scaled(12, 6);
    Ranks.run(
        ranks,
        world -> {
          int seed = 100 * ranks;
          for (Access access : Access.ofGlobals()) {
            access.select();
            for (int i = 0; i < count; i++, seed++) {
              checkRandomCopy(world, Elements.ALL.get(seed % Elements.ALL.size()), seed);
            }
          }
        });
  }

  private static <T> void checkRandomCopy(Communicator world, RmaElement<T> element, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    int axes = random.nextInt(10) == 0 ? random.nextInt(5, 9) : random.nextInt(1, 5);
    int longest = axes > 4 ? 2 : 80 / axes / (axes > 2 ? 2 : 1);
    long[] shape = new long[axes];
    Arrays.setAll(shape, _ -> 1 + random.nextInt(random.nextInt(3) == 0 ? 3 : longest));
    if (random.nextInt(20) == 0) {
      shape[random.nextInt(axes)] = 0;
    }
    List<Integer> shuffled = new ArrayList<>(IntStream.range(0, axes).boxed().toList());
    Collections.shuffle(shuffled, random);
    int[] order = shuffled.stream().mapToInt(Integer::intValue).toArray();
    try (GlobalGrid<T> from = randomGrid(world, element, shape, random);
        GlobalGrid<T> to = randomGrid(world, element, permute(shape, order), random)) {
      checkCopy(world, element, from, to, order);
    } catch (AssertionError e) {
      throw new AssertionError(
          "seed %d: %s %s, order %s".formatted(seed, element, Arrays.toString(shape), shuffled), e);
    }
  }

  /** Equal cuts, and ranks beyond the cuts, give empty blocks. */
  private static <T> GlobalGrid<T> randomGrid(
      Communicator world, RmaElement<T> element, long[] shape, SplittableRandom random) {
    var builder = GlobalGrid.builder(element, shape);
    builder.ghosts(random.ints(shape.length, 0, shape.length > 4 ? 2 : 3).toArray());
    for (int axis = 0, left = world.size(); axis < shape.length; axis++) {
      if (random.nextInt(3) == 0) {
        long[] at = random.longs(random.nextInt(left), 0, shape[axis] + 1).sorted().toArray();
        builder.cuts(axis, at);
        left /= at.length + 1;
      }
    }
    return builder.build(world);
  }

  private static long[] permute(long[] shape, int[] order) {
    return IntStream.of(order).mapToLong(axis -> shape[axis]).toArray();
  }

  /** No barrier stands between the writes, the copy and the reads. */
  private static <T> void checkCopy(
      Communicator world,
      RmaElement<T> element,
      GlobalGrid<T> from,
      GlobalGrid<T> to,
      int... order) {
    long[] weights = new SplittableRandom(1).longs(order.length).toArray();
    int size = element.byteSize();
    MemorySegment source = model(from, world.rank(), size, weights, (byte) -1);
    from.local().copyFrom(source);
    to.local().fill(UNTOUCHED);
    to.copyFrom(from, order);
    MemorySegment expected = model(to, world.rank(), size, permute(weights, order), UNTOUCHED);
    assertThat(to.local().mismatch(expected)).as("first wrong byte").isEqualTo(-1);
    assertThat(from.local().mismatch(source)).isEqualTo(-1);
  }

  /** A rank's memory, in which each cell holds a hash of its weighted indices. */
  private static MemorySegment model(
      GlobalGrid<?> grid, int rank, int size, long[] weights, byte ghosts) {
    byte[] bytes = new byte[(int) grid.local().byteSize()];
    Arrays.fill(bytes, ghosts);
    Box own = grid.box(rank);
    long[] index = new long[own.axes()];
    for (long cell = 0, cells = own.count(); cell < cells; cell++) {
      long sum = 1;
      long rest = cell;
      for (int axis = 0; axis < index.length; rest /= own.length(axis++)) {
        index[axis] = own.start(axis) + rest % own.length(axis);
        sum += index[axis] * weights[axis];
      }
      int at = (int) grid.localIndex(index) * size;
      for (int i = 0; i < size; i++) {
        bytes[at + i] = (byte) (sum >>> (Long.SIZE - Byte.SIZE * (i + 1)));
      }
    }
    return MemorySegment.ofArray(bytes);
  }

  /** Tiles end within the block and span owners, and the first case exceeds a channel's credit. */
  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void blocksOfManyTilesMatchTheModel(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          checkSlabs(world, RmaElement.FLOAT64, new long[] {1201, 1003}, 1, 0);
          checkSlabs(world, RmaElement.FLOAT64, new long[] {301, 403}, 0, 1);
          checkSlabs(world, RmaElement.FLOAT64, new long[] {301, 203, 2}, 1, 0, 2);
          checkSlabs(world, RmaElement.INT16, new long[] {301, 403, 3}, 1, 0, 2);
          checkSlabs(world, RmaElement.FLOAT32, new long[] {61, 70, 53}, 2, 0, 1);
        });
  }

  private static <T> void checkSlabs(
      Communicator world, RmaElement<T> element, long[] shape, int... order) {
    long[] permuted = permute(shape, order);
    try (GlobalGrid<T> from =
            GlobalGrid.builder(element, shape).cuts(0, shape[0] / 2).build(world);
        GlobalGrid<T> to =
            GlobalGrid.builder(element, permuted).cuts(0, permuted[0] / 3).build(world)) {
      checkCopy(world, element, from, to, order);
    }
  }

  private static GlobalGrid<long[]> longs(Communicator world, long... shape) {
    return GlobalGrid.builder(RmaElement.INT64, shape).build(world);
  }

  /** Rank 1 writes the source, which rank 0 owns, and both read the target at rank 1. */
  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void itSeesEarlierWritesAndIsCompleteEverywhere(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          long[] cells = new long[40_000];
          try (GlobalGrid<long[]> from =
                  GlobalGrid.builder(RmaElement.INT64, cells.length).cuts(0).build(world);
              GlobalGrid<long[]> to =
                  GlobalGrid.builder(RmaElement.INT64, cells.length).cuts(0, 0).build(world)) {
            long last = cells.length - 1L;
            for (long step = 1; step <= 20; step++) {
              if (world.rank() == 1) {
                Arrays.fill(cells, step);
                from.put(GridModel.all(from), cells);
              }
              to.copyFrom(from);
              to.get(Box.of(new long[] {last}, new long[] {last + 1}), cells);
              assertThat(cells[0]).isEqualTo(step);
            }
          }
        });
  }

  @Test
  void aCopyOntoItselfChangesNothing() {
    Ranks.run(
        2,
        world -> {
          try (GlobalGrid<long[]> grid = longs(world, 4, 4)) {
            long[] weights = {1L << 56, 1L << 60};
            MemorySegment cells = model(grid, world.rank(), Long.BYTES, weights, UNTOUCHED);
            grid.local().copyFrom(cells);
            grid.copyFrom(grid, world.rank() == 0 ? new int[0] : new int[] {0, 1});
            assertThatIllegalArgumentException()
                .isThrownBy(() -> grid.copyFrom(grid, 1, 0))
                .withMessageContaining("in place");
            assertThat(grid.local().mismatch(cells)).isEqualTo(-1);
          }
        });
  }

  @Test
  void oneRanksBadArgumentsAreRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          try (Communicator other = world.duplicate();
              GlobalGrid<long[]> from = longs(world, 4, 4);
              GlobalGrid<long[]> to = longs(world, 4, 4);
              GlobalGrid<long[]> twin = longs(world, 4, 4);
              GlobalGrid<long[]> wide = longs(world, 4, 6);
              GlobalGrid<long[]> flat = longs(world, 16);
              GlobalGrid<long[]> foreign = longs(other, 4, 4);
              GlobalGrid<long[]> unsigned =
                  GlobalGrid.builder(RmaElement.UINT64, 4, 4).build(world)) {
            from.local().fill(UNTOUCHED);
            Runnable good = () -> to.copyFrom(from);
            assertRefused(world, good, () -> to.copyFrom(from, 1, 0), "the same");
            assertRefused(world, good, () -> to.copyFrom(twin), "the same");
            assertRefused(world, good, () -> twin.copyFrom(from), "the same");
            assertRefused(world, good, () -> to.copyFrom(wide, 1, 0), "the shape [6, 4]");
            assertRefused(world, good, () -> to.copyFrom(flat), "the shape [16]");
            assertRefused(world, good, () -> to.copyFrom(unsigned), "types differ");
            assertRefused(world, good, () -> to.copyFrom(foreign), "different communicators");
            assertRefused(world, good, () -> to.copyFrom(null), "null");
            assertRefused(world, good, () -> to.copyFrom(from, (int[]) null), "null");
            for (int[] order : new int[][] {{0}, {0, 0}, {1, 2}, {-1, 0}, {0, 1, 2}}) {
              assertRefused(world, good, () -> to.copyFrom(from, order), "from 0 to 1 once");
            }
            assertThat(to.local().toArray(JAVA_LONG)).containsOnly(0);
            good.run();
            assertThat(to.local().toArray(JAVA_BYTE)).containsOnly(UNTOUCHED);
          }
        });
  }

  private static void assertRefused(Communicator world, Runnable good, Runnable bad, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy((world.rank() == 1 ? bad : good)::run)
        .withMessageContainingAll("rank 1", cause);
  }

  @Test
  void aClosedGridIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          GlobalGrid<long[]> closed = longs(world, 4);
          closed.close();
          try (GlobalGrid<long[]> open = longs(world, 4)) {
            assertThatIllegalStateException().isThrownBy(() -> open.copyFrom(closed));
            assertThatIllegalStateException().isThrownBy(() -> closed.copyFrom(open));
            assertThatThrownBy(() -> (world.rank() == 1 ? closed : open).copyFrom(open))
                .hasMessageContainingAll("rank 1", "closed");
          }
        });
  }
}
