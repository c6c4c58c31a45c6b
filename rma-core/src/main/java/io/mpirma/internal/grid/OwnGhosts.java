package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.ffi.ElementType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The ghosts that mirror their own block, where an axis wraps round to it. */
final class OwnGhosts {
  /** A border, by its addresses, with what updates it and what adds it back. */
  private record Part(StridedCopy copy, long cells, long ghosts, Line update, Line addBack) {}

  private final GridBlock own;
  private final Part[] parts;

  OwnGhosts(GridBlock own, ElementType kind, List<GhostRegions.Border> borders) {
    List<Part> all = new ArrayList<>();
    for (int i = 0; i < borders.size(); i++) {
      GhostRegions.Border border = borders.get(i);
      long[] extents = Boxes.extents(border.cells());
      // The two sides of an axis follow each other. A border with no twin is its own.
      boolean paired =
          i + 1 < borders.size()
              && Arrays.equals(extents, Boxes.extents(borders.get(i + 1).cells()));
      GhostRegions.Border twin = paired ? borders.get(++i) : border;
      long cellsApart = Boxes.offset(twin.cells(), border.cells(), own.strides);
      long ghostsApart = Boxes.offset(twin.ghosts(), border.ghosts(), own.strides);
      all.add(
          new Part(
              new StridedCopy(kind, extents, own.strides, own.strides),
              own.address + own.offsetOf(border.cells()),
              own.address + own.offsetOf(border.ghosts()),
              new Line(false, false, cellsApart, ghostsApart),
              new Line(true, true, ghostsApart, cellsApart)));
    }
    this.own = own;
    this.parts = all.toArray(Part[]::new);
  }

  void update() {
    for (Part part : parts) {
      part.copy.run(part.update, ALL, part.cells, ALL, part.ghosts, 0, part.copy.cells);
    }
  }

  /** Adds them to their cells and clears them, unless an accumulate holds the block's lock. */
  boolean tryAddBack() {
    if (!own.tryLock()) {
      return false;
    }
    try {
      for (Part part : parts) {
        part.copy.run(part.addBack, ALL, part.ghosts, ALL, part.cells, 0, part.copy.cells);
      }
      return true;
    } finally {
      own.unlock();
    }
  }
}
