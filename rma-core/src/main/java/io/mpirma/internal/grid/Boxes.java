package io.mpirma.internal.grid;

import io.mpirma.global.Box;

/** Arithmetic on boxes that is no part of the API. */
final class Boxes {
  private Boxes() {}

  static long[] extents(Box box) {
    long[] extents = new long[box.axes()];
    for (int axis = 0; axis < extents.length; axis++) {
      extents[axis] = box.end(axis) - box.start(axis);
    }
    return extents;
  }

  /** The cells that two boxes share. They must meet. */
  static Box shared(Box one, Box other) {
    long[] start = new long[one.axes()];
    long[] end = new long[one.axes()];
    for (int axis = 0; axis < start.length; axis++) {
      start[axis] = Math.max(one.start(axis), other.start(axis));
      end[axis] = Math.min(one.end(axis), other.end(axis));
    }
    return Box.of(start, end);
  }

  /** Where a box begins in memory that begins {@code margin} cells before {@code outer}. */
  static long offset(Box box, Box outer, long margin, long[] strides) {
    long offset = 0;
    for (int axis = 0; axis < box.axes(); axis++) {
      offset += (box.start(axis) - outer.start(axis) + margin) * strides[axis];
    }
    return offset;
  }
}
