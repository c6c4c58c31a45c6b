package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Elements;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/** A grid beside a serial copy of it. Every rank makes the same calls with the same seed. */
final class GridModel<T> {
  private final Communicator world;
  private final RmaElement<T> element;
  private final GlobalGrid<T> grid;
  private final int[] ghosts;
  private final int[] periodic;
  private final SplittableRandom random;
  private final long[] shape;
  private final Box own;
  private final long[] cells;

  GridModel(
      Communicator world,
      RmaElement<T> element,
      GlobalGrid<T> grid,
      int[] ghosts,
      int[] periodic,
      long seed) {
    this.world = world;
    this.element = element;
    this.grid = grid;
    this.ghosts = ghosts;
    this.periodic = periodic;
    this.random = new SplittableRandom(seed);
    this.shape = grid.shape();
    this.own = grid.box(world.rank());
    this.cells = new long[(int) all(grid).count()];
  }

  static Box all(GlobalGrid<?> grid) {
    return Box.of(new long[grid.shape().length], grid.shape());
  }

  /** With the last axis fastest, and each cell's number in the box. */
  static void forCells(Box box, ObjIntConsumer<long[]> action) {
    long[] index = new long[box.axes()];
    for (int cell = 0, count = (int) box.count(); cell < count; cell++) {
      long rest = cell;
      for (int axis = index.length - 1; axis >= 0; axis--) {
        long extent = box.length(axis);
        index[axis] = box.start(axis) + rest % extent;
        rest /= extent;
      }
      action.accept(index, cell);
    }
  }

  /** The cell that an index names or mirrors; -1 beyond an edge that does not wrap. */
  private int cellOf(long[] index) {
    long cell = 0;
    for (int axis = 0; axis < shape.length; axis++) {
      if ((index[axis] < 0 || index[axis] >= shape[axis])
          && Arrays.binarySearch(periodic, axis) < 0) {
        return -1;
      }
      cell = cell * shape[axis] + Math.floorMod(index[axis], shape[axis]);
    }
    return (int) cell;
  }

  Box randomPatch() {
    long[] start = new long[shape.length];
    long[] end = new long[shape.length];
    Arrays.setAll(start, axis -> random.nextLong(Math.max(shape[axis], 1)));
    Arrays.setAll(
        end, axis -> random.nextLong(Math.min(start[axis] + 1, shape[axis]), shape[axis] + 1));
    if (random.nextInt(8) == 0) {
      int axis = random.nextInt(shape.length);
      start[axis] = end[axis];
    }
    return Box.of(start, end);
  }

  void checkBlocksCoverEachCellOnce() {
    int[] owners = new int[cells.length];
    Arrays.fill(owners, -1);
    long count = 0;
    for (int rank : IntStream.range(0, world.size()).toArray()) {
      count += grid.box(rank).count();
      forCells(grid.box(rank), (index, _) -> owners[cellOf(index)] = rank);
    }
    int[] said = new int[cells.length];
    forCells(all(grid), (index, cell) -> said[cell] = grid.owner(index));
    assertThat(count).isEqualTo(cells.length);
    assertThat(said).isEqualTo(owners);
  }

  /** By one rank, from an array that is too long or from a segment that is not aligned. */
  void write(Box patch, boolean add) {
    long[] values = new long[(int) patch.count() + 1];
    Arrays.setAll(values, _ -> Elements.number(element, random.nextInt(-999, 1000)));
    forCells(
        patch,
        (index, i) -> {
          int cell = cellOf(index);
          cells[cell] = add ? Elements.sum(element, cells[cell], values[i]) : values[i];
        });
    boolean asArray = random.nextBoolean();
    if (random.nextInt(world.size()) == world.rank()) {
      T array = Elements.array(element, values);
      MemorySegment segment = unaligned(values.length).copyFrom(Elements.view(array));
      if (add && asArray) {
        grid.accumulate(patch, array);
      } else if (add) {
        grid.accumulate(patch, segment);
      } else if (asArray) {
        grid.put(patch, array);
      } else {
        grid.put(patch, segment);
      }
    }
    world.barrier();
  }

  private MemorySegment unaligned(int count) {
    return MemorySegment.ofArray(new byte[count * element.byteSize() + 1]).asSlice(1);
  }

  /** By every rank at once. The element past the patch must stay 0. */
  void checkGet(Box patch) {
    long[] expected = new long[(int) patch.count() + 1];
    forCells(patch, (index, i) -> expected[i] = cells[cellOf(index)]);
    T array = element.newArray(expected.length);
    if (random.nextBoolean()) {
      grid.get(patch, array);
    } else {
      MemorySegment segment = unaligned(expected.length);
      grid.get(patch, segment);
      Elements.view(array).copyFrom(segment);
    }
    assertThat(Arrays.mismatch(Elements.bits(array), expected))
        .as("first wrong cell of %s", patch)
        .isEqualTo(-1);
    world.barrier();
  }

  private long[] local() {
    T array = element.newArray((int) (grid.local().byteSize() / element.byteSize()));
    Elements.view(array).copyFrom(grid.local());
    return Elements.bits(array);
  }

  private Box withGhosts(Box block) {
    return block.count() == 0
        ? block
        : Box.of(
            IntStream.range(0, shape.length)
                .mapToLong(axis -> block.start(axis) - ghosts[axis])
                .toArray(),
            IntStream.range(0, shape.length)
                .mapToLong(axis -> block.end(axis) + ghosts[axis])
                .toArray());
  }

  /** Every rank deposits in all of its ghosts. */
  void checkAccumulateGhosts() {
    long[] expected = local();
    for (int rank = 0; rank < world.size(); rank++) {
      Box block = grid.box(rank);
      boolean mine = rank == world.rank();
      forCells(
          withGhosts(block),
          (index, i) -> {
            if (block.contains(index)) {
              return;
            }
            long deposit = Elements.number(element, random.nextInt(1, 100));
            int cell = cellOf(index);
            if (cell >= 0) {
              cells[cell] = Elements.sum(element, cells[cell], deposit);
            }
            if (mine) {
              store(i, deposit);
              expected[i] = cell < 0 ? deposit : 0;
            }
          });
    }
    forCells(own, (index, _) -> expected[(int) grid.localIndex(index)] = cells[cellOf(index)]);
    grid.accumulateGhosts();
    assertThat(Arrays.mismatch(local(), expected))
        .as("first wrong sum of %s", withGhosts(own))
        .isEqualTo(-1);
    world.barrier();
  }

  /** Each cell has the owner of the one that it stands for in the other grid. */
  void checkAlignedWith(GlobalGrid<?> other) {
    long[] lengths = other.shape();
    long[] there = new long[lengths.length];
    int[] expected = new int[cells.length];
    int[] owners = new int[cells.length];
    forCells(
        all(grid),
        (index, cell) -> {
          for (int axis = 0; axis < Math.min(shape.length, lengths.length); axis++) {
            long at =
                shape[axis] < lengths[axis]
                    ? index[axis] * Math.round((double) lengths[axis] / (double) shape[axis])
                    : index[axis] / Math.round((double) shape[axis] / (double) lengths[axis]);
            there[axis] = Math.min(at, lengths[axis] - 1);
          }
          expected[cell] = other.owner(there);
          owners[cell] = grid.owner(index);
        });
    assertThat(owners).as("owners in %s", grid).isEqualTo(expected);
  }

  /** With {@code overlap}, every cell changes while the update is under way. */
  void checkGhosts(boolean overlap) {
    Box padded = withGhosts(own);
    assertThat(grid.local().byteSize()).isEqualTo(padded.count() * element.byteSize());
    long[] expected = new long[(int) padded.count()];
    forCells(
        padded,
        (index, i) -> {
          if (grid.localIndex(index) != i) {
            throw new AssertionError("localIndex of " + Arrays.toString(index) + " is not " + i);
          }
          int cell = cellOf(index);
          expected[i] = cell < 0 ? Elements.number(element, 77) : cells[cell];
          if (cell < 0) {
            store(i, expected[i]);
          }
        });
    if (overlap) {
      grid.startGhosts();
      Arrays.setAll(cells, cell -> Elements.sum(element, cells[cell], Elements.number(element, 1)));
      forCells(
          own,
          (index, _) -> {
            int at = (int) grid.localIndex(index);
            expected[at] = cells[cellOf(index)];
            store(at, expected[at]);
          });
      grid.awaitGhosts();
    } else {
      grid.updateGhosts();
    }
    assertThat(Arrays.mismatch(local(), expected))
        .as("first wrong cell of %s", padded)
        .isEqualTo(-1);
    world.barrier();
  }

  private void store(long at, long bits) {
    MemorySegment local = grid.local();
    for (int i = 0; i < element.byteSize(); i++) {
      local.set(JAVA_BYTE, at * element.byteSize() + i, (byte) (bits >> (Byte.SIZE * i)));
    }
  }
}
