package io.mpirma.tests.global;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Patches, accumulates, ghosts and aligned blocks match a serial model. */
@Tag(Setup.MATRIX)
@Tag(Setup.LONG)
class GridModelTest {
  static IntStream rankCounts() {
    return Setup.isNetwork() ? IntStream.of(3, 4) : IntStream.of(1, 3, 4);
  }

  @ParameterizedTest
  @MethodSource("rankCounts")
  void randomGridsMatchTheModel(int ranks) {
    checkRandomGrids(ranks, Setup.scaled(12, 6));
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 4, 5, 6})
  @Tag(Setup.EXHAUSTIVE)
  void manyRandomGridsMatchTheModel(int ranks) {
    checkRandomGrids(ranks, Setup.scaled(60, 12));
  }

  private static void checkRandomGrids(int ranks, int count) {
    Ranks.run(
        ranks,
        world -> {
          int seed = ranks * count;
          for (Access access : Access.ofGlobals()) {
            access.select();
            for (int i = 0; i < count; i++, seed++) {
              checkRandomGrid(world, Elements.ALL.get(seed % Elements.ALL.size()), seed);
            }
          }
        });
  }

  private static <T> void checkRandomGrid(Communicator world, RmaElement<T> element, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    int axes = random.nextInt(10) == 0 ? random.nextInt(5, 9) : random.nextInt(1, 5);
    int longest = axes > 4 ? 2 : 48 / axes / axes + 1;
    long[] shape = new long[axes];
    Arrays.setAll(shape, _ -> random.nextInt(4) == 0 ? 1 : random.nextInt(longest) + 1);
    if (random.nextInt(20) == 0) {
      shape[random.nextInt(axes)] = 0;
    }
    int[] ghosts = random.ints(axes, 0, axes > 3 ? 2 : 5).toArray();
    int[] periodic = IntStream.range(0, axes).filter(_ -> random.nextBoolean()).toArray();
    var builder = GlobalGrid.builder(element, shape).ghosts(ghosts).periodic(periodic);
    StringBuilder cuts = new StringBuilder();
    for (int axis = 0, left = world.size(); axis < axes; axis++) {
      if (random.nextInt(3) == 0) {
        long[] at = random.longs(random.nextInt(left), 0, shape[axis] + 1).sorted().toArray();
        builder.cuts(axis, at);
        left /= at.length + 1;
        cuts.append(" ").append(axis).append(Arrays.toString(at));
      }
    }
    try (GlobalGrid<T> grid = builder.build(world)) {
      GridModel<T> model = new GridModel<>(world, element, grid, ghosts, periodic, seed);
      model.checkBlocksCoverEachCellOnce();
      model.write(GridModel.all(grid), true);
      for (boolean flag : List.of(false, true)) {
        model.write(model.randomPatch(), flag);
        model.checkGet(model.randomPatch());
        model.checkGhosts(flag);
        model.checkAccumulateGhosts();
      }
      model.checkGet(GridModel.all(grid));
      if (seed % 2 == 0 && axes < 4 && GridModel.all(grid).count() > 0) {
        checkAlignedGrid(world, element, grid, periodic, random);
      }
    } catch (AssertionError e) {
      throw new AssertionError(
          "seed %d: %s %s, ghosts %s, periodic %s, cuts%s"
              .formatted(
                  seed,
                  element,
                  Arrays.toString(shape),
                  Arrays.toString(ghosts),
                  Arrays.toString(periodic),
                  cuts),
          e);
    }
  }

  /** Each axis is coarser, finer, staggered or the same, and there may be one of components. */
  private static <T> void checkAlignedGrid(
      Communicator world,
      RmaElement<T> element,
      GlobalGrid<T> other,
      int[] periodic,
      SplittableRandom random) {
    long[] lengths = other.shape();
    long[] shape = Arrays.copyOf(lengths, lengths.length + random.nextInt(2));
    int[] ghosts = new int[shape.length];
    for (int axis = 0; axis < lengths.length; axis++) {
      int ratio = random.nextInt(1, 4);
      shape[axis] =
          (random.nextBoolean() ? lengths[axis] * ratio : lengths[axis] / ratio)
              + random.nextInt(2);
      ghosts[axis] = random.nextInt(3);
    }
    Arrays.fill(shape, lengths.length, shape.length, random.nextInt(2, 4));
    try (GlobalGrid<T> grid =
        GlobalGrid.builder(element, shape)
            .ghosts(ghosts)
            .periodic(periodic)
            .alignedWith(other)
            .build(world)) {
      GridModel<T> model =
          new GridModel<>(world, element, grid, ghosts, periodic, random.nextLong());
      model.checkBlocksCoverEachCellOnce();
      model.checkAlignedWith(other);
      model.checkAccumulateGhosts();
      model.checkGhosts(false);
    }
  }

  /** Frames end within cells, and there are more short rows than are done at a time. */
  @OnEachGlobalPath
  void aLastAxisMayBeShort(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          int[] ghosts = {2, 1, 0};
          int[] periodic = {0, 1};
          try (GlobalGrid<double[]> grid =
              GlobalGrid.builder(RmaElement.FLOAT64, 3001, 4, 3)
                  .ghosts(ghosts)
                  .periodic(periodic)
                  .cuts(1, 1)
                  .build(world)) {
            var model = new GridModel<>(world, RmaElement.FLOAT64, grid, ghosts, periodic, 2);
            Box twoComponents = Box.of(new long[] {1, 0, 1}, new long[] {3000, 4, 3});
            model.write(GridModel.all(grid), false);
            model.write(twoComponents, true);
            model.checkGhosts(false);
            model.checkAccumulateGhosts();
            model.checkGet(twoComponents);
          }
        });
  }

  /** A block is 2.4 MB, and so is a neighbour's share of its ghosts. Frames end within rows. */
  @OnEachGlobalPath
  void patchesAndFacesMayExceedAChannelsCredit(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          int[] periodic = {0};
          try (GlobalGrid<double[]> grid =
              GlobalGrid.builder(RmaElement.FLOAT64, 4, 301, 499)
                  .ghosts(1)
                  .periodic(periodic)
                  .cuts(0, 2)
                  .build(world)) {
            var model =
                new GridModel<>(world, RmaElement.FLOAT64, grid, new int[] {1, 1, 1}, periodic, 1);
            model.write(GridModel.all(grid), false);
            model.write(GridModel.all(grid), true);
            model.checkGhosts(true);
            model.checkAccumulateGhosts();
            model.checkGet(GridModel.all(grid));
          }
        });
  }
}
