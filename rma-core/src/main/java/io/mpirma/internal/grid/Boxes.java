package io.mpirma.internal.grid;

import io.mpirma.global.Box;

/** Arithmetic on boxes that is no part of the API. */
final class Boxes {
  private Boxes() {}

  static long[] extents(Box box) {
    long[] extents = new long[box.axes()];
    for (int axis = 0; axis < extents.length; axis++) {
      extents[axis] = box.length(axis);
    }
    return extents;
  }

  /** Where a box begins in memory that begins with {@code outer}. */
  static long offset(Box box, Box outer, long[] strides) {
    long offset = 0;
    for (int axis = 0; axis < box.axes(); axis++) {
      offset += (box.start(axis) - outer.start(axis)) * strides[axis];
    }
    return offset;
  }
}
