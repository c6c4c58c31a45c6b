package io.mpirma.global;

import io.mpirma.AllocationException;
import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.RmaElement;
import io.mpirma.internal.array.Words;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.grid.Alignment;
import io.mpirma.internal.grid.Checkpoint;
import io.mpirma.internal.grid.GridBlock;
import io.mpirma.internal.grid.GridCopy;
import io.mpirma.internal.grid.GridPlan;
import io.mpirma.internal.grid.GridStorage;
import io.mpirma.internal.grid.NpyHeader;
import io.mpirma.internal.grid.Patches;
import io.mpirma.internal.grid.SharedPaths;
import io.mpirma.internal.grid.UninterruptibleFile;
import io.mpirma.internal.window.Bounds;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * An array of 1 to 8 axes that is spread over the ranks, one block each, with optional ghost cells
 * round each block.
 *
 * <p>Patches are one-sided and complete on return, whatever their owners are doing, and any thread
 * may move them. A box outside the grid, periodic or not, gives a {@link RangeException}, and too
 * few values an {@link IndexOutOfBoundsException}; nothing is then written. Use after {@link
 * #close} gives an {@link IllegalStateException}.
 *
 * @param <T> the primitive array type that carries the elements
 */
@InheritableMustCall("close")
public final class GlobalGrid<T extends @NonNull Object> implements AutoCloseable {
  private final GridStorage storage;

  private GlobalGrid(GridStorage storage) {
    this.storage = storage;
  }

  /**
   * Describes a grid. Nothing is checked before {@link #build}, so that every rank learns of a
   * fault.
   *
   * @param <T> the primitive array type that carries the elements
   */
  public static final class Builder<T extends @NonNull Object> {
    private final GridPlan plan;

    private Builder(GridPlan plan) {
      this.plan = plan;
    }

    /**
     * Surrounds each block that is not empty with ghosts.
     *
     * @param width the cells on every side; it may exceed a neighbour's block
     * @return this builder
     */
    public Builder<T> ghosts(int width) {
      plan.ghosts = IntStream.range(0, plan.shape.length).map(_ -> width).toArray();
      return this;
    }

    /**
     * As {@link #ghosts(int)}, with a width for each axis.
     *
     * @param widths the cells on both sides; 0 suits an axis that holds a vector's components
     * @return this builder
     */
    public Builder<T> ghosts(int... widths) {
      plan.ghosts = widths.clone();
      return this;
    }

    /**
     * Makes the ghosts beyond an edge mirror the opposite edge.
     *
     * @param axes those that wrap
     * @return this builder
     */
    public Builder<T> periodic(int... axes) {
      IntStream.of(axes).forEach(plan.periodic::add);
      return this;
    }

    /**
     * Says where an axis is cut. The ranks that are left cut the other axes; any beyond get an
     * empty block.
     *
     * @param axis from 0
     * @param at where its blocks meet, ascending; none leaves it whole
     * @return this builder
     */
    public Builder<T> cuts(int axis, long... at) {
      plan.cuts.put(axis, at.clone());
      return this;
    }

    /**
     * Cuts the grid where another is cut, and gives the blocks to the same ranks. On an axis that
     * is r times shorter, with r rounded and halves rounded up, cell i goes to the owner of the
     * other's cell r * i. On one that is r times longer, it goes to the owner of cell i / r. Past
     * the other's end, it goes to the owner of the last cell.
     *
     * <p>Axes beyond the other's last stay whole, and any that only the other has must be whole.
     * {@link #cuts} may add no cut and remove none. Ghosts and periodic axes are not taken over.
     *
     * @param other a grid on the same ranks, in the same order
     * @return this builder
     */
    public Builder<T> alignedWith(GlobalGrid<?> other) {
      plan.alignment = new Alignment(other.storage.layout, other.storage.group.rank());
      return this;
    }

    /**
     * Collective. Makes a grid of zeros. Without cuts, its blocks are as near to cubes as the
     * number of ranks allows.
     *
     * @param comm the ranks
     * @return the grid, to be closed
     * @throws AllocationException on every rank, if one's arguments are wrong or differ, or it
     *     cannot hold its block
     */
    @SuppressWarnings("required.method.not.called") // The lambda's grid is the one returned.
    public GlobalGrid<T> build(Communicator comm) {
      return Words.open(
          comm, Collective.OPEN_GRID, group -> new GlobalGrid<T>(new GridStorage(group, plan)));
    }
  }

  /**
   * Begins to describe a grid.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param shape the length of each axis
   * @return a builder with no ghosts and no cuts
   */
  public static <T extends @NonNull Object> Builder<T> builder(
      RmaElement<T> element, long... shape) {
    return new Builder<>(new GridPlan(element, shape.clone()));
  }

  /**
   * {@return the shape of the grid that a file loads into} Complex numbers add a last axis of 2.
   *
   * @param path a {@code .npy} file
   * @throws UncheckedIOException if it cannot be read, or is of another format
   */
  public static long[] shapeOf(Path path) {
    try (UninterruptibleFile file = SharedPaths.open(path)) {
      return NpyHeader.read(file).gridShape();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + path + ": " + Checkpoint.reason(e), e);
    }
  }

  /** {@return the length of each axis} */
  public long[] shape() {
    return storage.layout.shape.clone();
  }

  /**
   * {@return a rank's block, without its ghosts}
   *
   * @param rank the rank
   * @throws RankException if it is outside the communicator
   */
  public Box box(int rank) {
    Bounds.checkRank("box", rank, storage.group.size());
    return storage.layout.box(rank);
  }

  /**
   * {@return the rank that holds a cell}
   *
   * @param index one for each axis
   */
  public int owner(long... index) {
    storage.checkAxes("owner", index.length);
    int[] place = new int[index.length];
    for (int axis = 0; axis < index.length; axis++) {
      if (index[axis] < 0 || index[axis] >= storage.layout.shape[axis]) {
        throw new RangeException(
            "owner of " + Arrays.toString(index) + " is outside " + storage.name);
      }
      place[axis] = storage.layout.axis(axis).owner(index[axis]);
    }
    return storage.layout.rankAt(place);
  }

  /**
   * Writes a patch. It is not atomic.
   *
   * @param patch the cells, which may span owners
   * @param values the values, packed with the last axis fastest; it may be longer
   */
  public void put(Box patch, T values) {
    storage.transfer(Patches.Verb.PUT, patch, storage.kind.view("put", values));
  }

  /**
   * As {@link #put(Box, Object)}, with a segment.
   *
   * @param patch the cells
   * @param values the values, in native byte order
   */
  public void put(Box patch, MemorySegment values) {
    storage.transfer(Patches.Verb.PUT, patch, values);
  }

  /**
   * Reads a patch. It is not atomic.
   *
   * @param patch the cells, which may span owners
   * @param values receives the values, packed with the last axis fastest; it may be longer
   */
  public void get(Box patch, T values) {
    storage.transfer(Patches.Verb.GET, patch, storage.kind.view("get", values));
  }

  /**
   * As {@link #get(Box, Object)}, with a segment.
   *
   * @param patch the cells
   * @param values receives the values, in native byte order
   */
  public void get(Box patch, MemorySegment values) {
    storage.transfer(Patches.Verb.GET, patch, values);
  }

  /**
   * Adds to a patch, atomically for each cell against other accumulates. Integers wrap.
   *
   * @param patch the cells, which may span owners
   * @param values what to add, packed with the last axis fastest; it may be longer
   */
  public void accumulate(Box patch, T values) {
    storage.transfer(Patches.Verb.ACCUMULATE, patch, storage.kind.view("accumulate", values));
  }

  /**
   * As {@link #accumulate(Box, Object)}, with a segment.
   *
   * @param patch the cells
   * @param values what to add, in native byte order
   */
  public void accumulate(Box patch, MemorySegment values) {
    storage.transfer(Patches.Verb.ACCUMULATE, patch, values);
  }

  /**
   * {@return this rank's block and its ghosts, in place} It sees the patches that were written
   * before the last collective of the communicator, and works also after a rank has failed. Any
   * access throws once the grid is closed.
   */
  public MemorySegment local() {
    return storage.local();
  }

  /**
   * {@return where a cell lies in {@link #local}, in elements}
   *
   * @param index one global index for each axis; past the block for a ghost, and so perhaps
   *     negative
   * @throws RangeException if it is neither in this rank's block nor among its ghosts
   */
  public long localIndex(long... index) {
    storage.checkAxes("localIndex", index.length);
    GridBlock own = storage.own;
    long offset = 0;
    for (int axis = 0; axis < index.length; axis++) {
      int ghosts = storage.layout.ghosts[axis];
      long first = own.box.start(axis) - ghosts;
      if (index[axis] < first
          || index[axis] >= own.box.end(axis) + ghosts
          || own.cellsWithGhosts == 0) {
        throw new RangeException(
            "localIndex of %s on axis %s is outside this rank's block %s and its %s ghosts"
                .formatted(index[axis], axis, own.box, ghosts));
      }
      offset += (index[axis] - first) * own.strides[axis];
    }
    return offset >> Integer.numberOfTrailingZeros(storage.kind.bytes());
  }

  /**
   * {@return the elements in {@link #local} from one cell to the next} It is 1 on the last axis.
   *
   * @param axis from 0
   */
  public long stride(int axis) {
    return storage.own.strides[axis] / storage.kind.bytes();
  }

  /**
   * Collective, but waits for neighbours only. Each ghost, corners included, gets the value that
   * its cell had when its owner started the update. Those beyond an edge that does not wrap stay as
   * they are.
   *
   * @throws CollectiveMismatchException if a neighbour calls {@link #accumulateGhosts} or {@link
   *     #close} instead
   */
  public void updateGhosts() {
    storage.resource.checkOpen("updateGhosts", "grid");
    storage.group.runtime().progress().requireOutsidePass("updateGhosts()");
    storage.ghosts.startUpdate(false);
    storage.ghosts.await();
  }

  /**
   * The first half of {@link #updateGhosts}, which does not wait. Until {@link #awaitGhosts}, leave
   * the ghosts alone; the block may be read and written.
   */
  public void startGhosts() {
    storage.resource.checkOpen("startGhosts", "grid");
    storage.ghosts.startUpdate(true);
  }

  /** The second half of {@link #updateGhosts}. */
  public void awaitGhosts() {
    storage.resource.checkOpen("awaitGhosts", "grid");
    storage.ghosts.await();
  }

  /**
   * Collective, but waits for neighbours only. Each ghost, corners included, is added to the cell
   * that it mirrors, and is then zero. Those beyond an edge that does not wrap stay as they are. On
   * return this rank's block is complete.
   *
   * <p>The order of the additions is fixed, so the same blocks give the same bits in every run.
   * Each is atomic against {@link #accumulate}. Integers wrap.
   *
   * @throws CollectiveMismatchException if a neighbour updates its ghosts or closes the grid
   *     instead; nothing then passes between the two
   */
  public void accumulateGhosts() {
    storage.resource.checkOpen("accumulateGhosts", "grid");
    storage.group.runtime().progress().requireOutsidePass("accumulateGhosts()");
    storage.ghosts.startAccumulate();
    storage.ghosts.await();
  }

  /**
   * Collective. Copies another grid's cells, however the two are cut. It sees what each rank wrote
   * before its call, and is complete on every rank on return. The ghosts stay as they are.
   *
   * @param from a grid of this type and communicator, and of this shape once its axes are in order
   * @param order axis {@code k} of this grid is axis {@code order[k]} of the other, as in NumPy's
   *     {@code transpose}; none keeps the axes
   * @throws IllegalArgumentException on every rank, if one's arguments are wrong or differ, or
   *     would transpose a grid in place; nothing is then written
   */
  public void copyFrom(GlobalGrid<T> from, int... order) {
    GridCopy.run(storage, from == null ? null : from.storage, order);
  }

  /**
   * Collective. Writes the grid as one {@code .npy} file of NumPy. An older file is replaced only
   * once the new one is whole and on disk. Its permissions stay, as do its group and owner where
   * the user may set them. Links are followed, also to a file that is not there yet. An interrupt
   * is ignored, and stays set.
   *
   * @param path the same on every rank, in a folder that they share
   * @throws UncheckedIOException on every rank, with the cause; an older file is then unchanged
   */
  public void save(Path path) {
    storage.checkpoint(Collective.SAVE_GRID, checkpoint -> checkpoint.save(path));
  }

  /**
   * Collective. Reads a {@code .npy} file of this shape, in either order of axes and of bytes. The
   * grid's type must hold every value of the file's. Booleans become 0 and 1, and complex numbers
   * need a last axis of 2. The ghosts stay as they are. An interrupt is ignored, and stays set.
   *
   * @param path the same on every rank, in a folder that they share
   * @throws UncheckedIOException on every rank, with the cause; the grid is unchanged, unless the
   *     disk failed half-way
   */
  public void load(Path path) {
    storage.checkpoint(Collective.LOAD_GRID, checkpoint -> checkpoint.load(path));
  }

  /** Collective. Frees the grid. A second call does nothing. */
  @Override
  public void close() {
    storage.resource.close();
  }

  /** {@return the type, shape and access path, in no fixed format} */
  @Override
  public String toString() {
    return storage.toString();
  }
}
