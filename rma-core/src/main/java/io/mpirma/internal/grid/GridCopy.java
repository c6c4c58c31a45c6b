package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.OutgoingMessage;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Copies one grid into another. Each rank cuts its block of the source into tiles, transposes each
 * within the cache, and puts it as a patch. Axes are the target's.
 */
public final class GridCopy {
  /** A tile stays in the second cache, and fits one frame on a network. */
  private static final int TILE_BYTES = 256 * 1024;

  private final GridStorage to;
  private final GridStorage from;
  private final int[] order;

  // This rank's block of the source.
  private final long[] start;
  private final long[] extents;
  private final long[] strides;

  private GridCopy(GridStorage to, GridStorage from, int[] order) {
    Box block = from.own.box;
    this.to = to;
    this.from = from;
    this.order = order;
    this.start = IntStream.of(order).mapToLong(block::start).toArray();
    this.extents = permute(Boxes.extents(block), order);
    this.strides = permute(from.own.strides, order);
  }

  /** Collective. An empty order keeps the axes. */
  public static void run(GridStorage to, @Nullable GridStorage from, int @Nullable [] given) {
    if (from == null || given == null) {
      refuse(to, "a copy into " + to.name, "the source or the order is null", false);
      return;
    }
    int[] order = given.length == 0 ? unchanged(from.layout.shape.length) : given.clone();
    String request =
        "a copy of %s into %s with the order %s"
            .formatted(numbered(from), numbered(to), Arrays.toString(order));
    boolean closed = to.resource.isClosed() || from.resource.isClosed();
    String fault = closed ? "one of them is closed" : fault(to, from, order);
    if (fault != null) {
      refuse(to, request, fault, closed);
      return;
    }
    GridCopy copy = new GridCopy(to, from, order);
    to.holding(() -> from.holding(() -> collectively(to.group, () -> copy.run(request))));
  }

  /** Tells grids of one shape apart. */
  private static String numbered(GridStorage grid) {
    return grid.name + " #" + Collective.serialOf(grid.resource.word(Collective.COPY_GRID));
  }

  private static @Nullable String fault(GridStorage to, GridStorage from, int[] order) {
    int[] unchanged = unchanged(from.layout.shape.length);
    if (!to.group.equals(from.group)) {
      return "they were built on different communicators";
    } else if (to.kind != from.kind) {
      return "their types differ";
    } else if (!Arrays.equals(IntStream.of(order).sorted().toArray(), unchanged)) {
      return "the order must name each axis from 0 to " + (unchanged.length - 1) + " once";
    }
    long[] shape = permute(from.layout.shape, order);
    if (!Arrays.equals(shape, to.layout.shape)) {
      return "that needs a grid of the shape " + Arrays.toString(shape);
    }
    return to.equals(from) && !Arrays.equals(order, unchanged)
        ? "a grid cannot be transposed in place; build a second one"
        : null;
  }

  /** Throws, as the peers do. */
  private static void refuse(GridStorage to, String request, String fault, boolean closed) {
    collectively(
        to.group,
        () ->
            to.group
                .consensus()
                .requireSame(
                    request,
                    fault,
                    closed ? IllegalStateException::new : IllegalArgumentException::new));
  }

  /** Not on the grid, so that ranks that name different ones leave the communicator whole. */
  private static void collectively(Group group, Runnable body) {
    var _ =
        group.collectively(
            Collective.COPY_GRID,
            () -> {
              body.run();
              return true;
            });
  }

  private static int[] unchanged(int axes) {
    return IntStream.range(0, axes).toArray();
  }

  private static long[] permute(long[] values, int[] order) {
    return IntStream.of(order).mapToLong(axis -> values[axis]).toArray();
  }

  /** Within a collective, and so after all that any rank wrote before its call. */
  private void run(String request) {
    to.group.consensus().requireSame(request, null, IllegalArgumentException::new);
    if (!to.equals(from) && from.own.box.count() > 0) {
      long buffer = Memory.allocate(Transpose.bufferBytes(TILE_BYTES));
      try {
        putTiles(buffer);
      } finally {
        Memory.free(buffer);
      }
    }
    Endpoint endpoint = to.patches.endpoint;
    if (endpoint != null) {
      endpoint.confirm();
    }
    var _ = to.group.agreement().max(0); // Every rank's tiles are in place.
  }

  private void putTiles(long buffer) {
    long[] tile = tileExtents();
    long[] counts = new long[tile.length];
    Arrays.setAll(counts, axis -> Math.ceilDiv(extents[axis], tile[axis]));
    long tiles = Arrays.stream(counts).reduce(1, (a, b) -> a * b);
    // Each rank begins elsewhere, or all would send to the same owner at once.
    long first = tiles / to.group.size() * to.group.rank();
    long block = from.own.address + from.own.offsetOf(from.own.box);
    long[] low = new long[tile.length];
    long[] high = new long[tile.length];
    for (long number = first; number < first + tiles; number++) {
      long address = block;
      long rest = number;
      for (int axis = tile.length - 1; axis >= 0; rest /= counts[axis--]) {
        long before = rest % counts[axis] * tile[axis];
        low[axis] = start[axis] + before;
        high[axis] = start[axis] + Math.min(before + tile[axis], extents[axis]);
        address += before * strides[axis];
      }
      Box patch = Box.of(low, high);
      Transpose transpose = new Transpose(to.kind.bytes(), Boxes.extents(patch), strides);
      if (transpose.isNeeded()) {
        put(patch, transpose.pack(address, buffer), transpose.packed);
      } else {
        put(patch, address, strides);
      }
    }
  }

  /** Grows a tile along the target's memory and the source's in turn, for long rows in both. */
  private long[] tileExtents() {
    int axes = order.length;
    long[] tile = new long[axes];
    Arrays.fill(tile, 1);
    long most = TILE_BYTES / to.kind.bytes();
    long cells = 1;
    for (long before = 0; cells > before; ) {
      before = cells;
      for (int[] places : List.of(unchanged(axes), order)) {
        int inner = -1;
        for (int axis = 0; axis < axes; axis++) {
          if (tile[axis] < extents[axis] && (inner < 0 || places[axis] > places[inner])) {
            inner = axis;
          }
        }
        if (inner >= 0) {
          long others = cells / tile[inner];
          tile[inner] = Math.min(Math.min(2 * tile[inner], extents[inner]), most / others);
          cells = others * tile[inner];
        }
      }
    }
    return tile;
  }

  /** Waits for no reply. The memory has been read on return. */
  private void put(Box patch, long address, long[] itsStrides) {
    for (OutgoingMessage far :
        to.patches.start(Patches.Verb.PUT, patch, ALL.asSlice(address), itsStrides)) {
      Endpoint endpoint = Invariant.present(to.patches.endpoint);
      endpoint.send(far);
      var _ = endpoint.poll(); // The peers' tiles move only as this rank takes them.
    }
  }
}
