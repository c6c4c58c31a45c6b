package io.mpirma.internal.grid;

import io.mpirma.global.Box;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.stream.LongStream;

/**
 * Moves a grid's cells to or from a file, in aligned stretches. Each stretch is one rank's, however
 * the grid is cut, since a client of a network file system may send a whole page for a part of it.
 */
final class Stretches {
  private static final int BYTES = 1 << 20;

  private final Patches patches;
  private final long[] shape;
  private final NpyHeader header;
  private final NpyType stored;
  private final long cells;

  /** The grid's axes, with the slowest in the file first. */
  private final int[] axes;

  // This rank's stretches are neighbours, so most are in its own block if axis 0 alone is cut.
  private final long firstStretch;
  private final long endStretch;

  private interface Visitor {
    /** {@code offset} counts the cells before it in its stretch. */
    void move(Box box, long offset);
  }

  Stretches(Group group, Patches patches, long[] shape, NpyHeader header, NpyType stored) {
    this.patches = patches;
    this.shape = shape;
    this.header = header;
    this.stored = stored;
    this.cells = LongStream.of(shape).reduce(1, (a, b) -> a * b);
    this.axes = header.slowestAxisFirst();
    long count = Math.ceilDiv(header.bytes() + cells * stored.bytes, BYTES);
    this.firstStretch = Math.ceilDiv(count * group.rank(), group.size());
    this.endStretch = Math.ceilDiv(count * (group.rank() + 1), group.size());
  }

  long fileBytes() {
    return positionOf(cells);
  }

  private long positionOf(long cell) {
    return header.bytes() + cell * stored.bytes;
  }

  /** The first cell that begins in a stretch, or after it. */
  private long firstCell(long stretch) {
    return Math.clamp(Math.ceilDiv(stretch * BYTES - header.bytes(), stored.bytes), 0, cells);
  }

  /** The file is in the grid's own type and order, and no cell lies across two stretches. */
  void write(UninterruptibleFile file) throws IOException {
    try (Arena arena = Arena.ofShared()) {
      MemorySegment buffer = buffer(arena, stored);
      for (long stretch = firstStretch; stretch < endStretch; stretch++) {
        long first = firstCell(stretch);
        long count = firstCell(stretch + 1) - first;
        if (stretch == 0) {
          file.write(0, NpyHeader.encode(stored, shape));
        }
        forParts(
            first,
            count,
            (box, offset) ->
                patches.run(Patches.Verb.GET, box, buffer.asSlice(offset * stored.bytes)));
        file.write(positionOf(first), buffer.asSlice(0, count * stored.bytes).asByteBuffer());
      }
    }
  }

  /** Into a grid whose {@code type} holds the file's. */
  void read(UninterruptibleFile file, NpyType type, ElementType kind) throws IOException {
    try (Arena arena = Arena.ofShared()) {
      MemorySegment raw = buffer(arena, stored);
      MemorySegment wide = type == stored ? raw : buffer(arena, type);
      MemorySegment turned = header.fortran() ? buffer(arena, type) : MemorySegment.NULL;
      for (long stretch = firstStretch; stretch < endStretch; stretch++) {
        long first = firstCell(stretch);
        long count = firstCell(stretch + 1) - first;
        MemorySegment bytes = raw.asSlice(0, count * stored.bytes);
        file.read(positionOf(first), bytes.asByteBuffer());
        stored.toNativeOrder(bytes, header.order());
        if (type != stored) {
          stored.widen(bytes, type, wide);
        }
        forParts(
            first,
            count,
            (box, offset) -> {
              MemorySegment values = wide.asSlice(offset * type.bytes);
              patches.run(
                  Patches.Verb.PUT,
                  box,
                  header.fortran() ? turn(kind, box, values, turned) : values);
            });
      }
    }
  }

  private MemorySegment buffer(Arena arena, NpyType type) {
    return arena.allocate(Math.min(cells, BYTES / stored.bytes) * type.bytes, Long.BYTES);
  }

  /** From the file's order of axes to a patch's. */
  private MemorySegment turn(ElementType kind, Box box, MemorySegment from, MemorySegment to) {
    long[] extents = Boxes.extents(box);
    new StridedCopy(
            kind,
            extents,
            strides(extents, kind.bytes()),
            StridedCopy.packed(extents, kind.bytes()))
        .run(false, from, 0, to, 0, 0, box.count());
    return to;
  }

  /** Of cells that lie one after the other in the file's order. */
  private long[] strides(long[] extents, int cellBytes) {
    long[] strides = new long[axes.length];
    long stride = cellBytes;
    for (int i = axes.length - 1; i >= 0; i--) {
      strides[axes[i]] = stride;
      stride *= extents[axes[i]];
    }
    return strides;
  }

  /** Cuts a run of the file's cells into boxes: at most two for each axis. */
  private void forParts(long first, long count, Visitor visitor) {
    long[] strides = strides(shape, 1);
    for (long done = 0; done < count; ) {
      long cell = first + done;
      long[] start = new long[axes.length];
      long[] end = shape.clone();
      for (int axis : axes) {
        start[axis] = cell / strides[axis] % shape[axis];
        long whole = cell % strides[axis] == 0 ? (count - done) / strides[axis] : 0;
        end[axis] = Math.min(start[axis] + Math.max(whole, 1), shape[axis]);
        if (whole > 0) {
          break;
        }
      }
      Box box = Box.of(start, end);
      visitor.move(box, done);
      done += box.count();
    }
  }
}
