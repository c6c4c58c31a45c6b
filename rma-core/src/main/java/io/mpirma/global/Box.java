package io.mpirma.global;

import io.mpirma.RangeException;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A range of indices on each axis of a {@link GlobalGrid}. Ends are exclusive, and it may be empty.
 */
public final class Box {
  private final long[] start;
  private final long[] end;

  private Box(long[] start, long[] end) {
    this.start = start;
    this.end = end;
  }

  /**
   * Makes a box. The arrays are copied.
   *
   * @param start the first index on each axis
   * @param end the index past the last on each axis
   * @return the box
   * @throws IllegalArgumentException if the arrays differ in length, or are empty
   * @throws RangeException if an end is before its start
   */
  public static Box of(long[] start, long[] end) {
    Box box = new Box(start.clone(), end.clone());
    if (start.length != end.length || start.length == 0) {
      throw new IllegalArgumentException(
          "a box needs a start and an end for each axis, not %s and %s"
              .formatted(start.length, end.length));
    }
    for (int axis = 0; axis < start.length; axis++) {
      if (box.end[axis] < box.start[axis]) {
        throw new RangeException("the box " + box + " ends before it starts on axis " + axis);
      }
    }
    return box;
  }

  /** {@return the number of axes} */
  public int axes() {
    return start.length;
  }

  /**
   * {@return the first index}
   *
   * @param axis from 0
   */
  public long start(int axis) {
    return start[axis];
  }

  /**
   * {@return the index past the last}
   *
   * @param axis from 0
   */
  public long end(int axis) {
    return end[axis];
  }

  /**
   * {@return the number of indices}
   *
   * @param axis from 0
   */
  public long length(int axis) {
    return Math.subtractExact(end[axis], start[axis]);
  }

  /** {@return the number of cells} */
  public long count() {
    long count = isEmpty() ? 0 : 1;
    for (int axis = 0; axis < start.length && count > 0; axis++) {
      count = Math.multiplyExact(count, length(axis));
    }
    return count;
  }

  private boolean isEmpty() {
    for (int axis = 0; axis < start.length; axis++) {
      if (end[axis] == start[axis]) {
        return true;
      }
    }
    return false;
  }

  /**
   * {@return whether a cell is in this box}
   *
   * @param index one for each axis
   * @throws IllegalArgumentException if there are more or fewer
   */
  public boolean contains(long... index) {
    checkAxes("contains", index.length);
    for (int axis = 0; axis < start.length; axis++) {
      if (index[axis] < start[axis] || index[axis] >= end[axis]) {
        return false;
      }
    }
    return true;
  }

  /**
   * {@return the cells that are in both boxes} If there are none, it is an empty box that lies
   * within {@code other}.
   *
   * @param other a box of as many axes
   * @throws IllegalArgumentException if it has more or fewer
   */
  public Box intersect(Box other) {
    checkAxes("intersect", other.axes());
    Box both = new Box(new long[start.length], new long[start.length]);
    for (int axis = 0; axis < start.length; axis++) {
      both.start[axis] = Math.clamp(start[axis], other.start[axis], other.end[axis]);
      both.end[axis] = Math.clamp(end[axis], other.start[axis], other.end[axis]);
    }
    return both;
  }

  /**
   * {@return this box with more cells on every side} An empty box stays as it is, as an empty block
   * has no ghosts.
   *
   * @param cells how many; a negative number shrinks it, at most to an empty box within this one
   * @throws ArithmeticException if an index overflows
   */
  public Box grow(long cells) {
    if (isEmpty()) {
      return this;
    }
    Box grown = new Box(new long[start.length], new long[start.length]);
    for (int axis = 0; axis < start.length; axis++) {
      grown.start[axis] = Math.min(Math.subtractExact(start[axis], cells), end[axis]);
      grown.end[axis] = Math.max(Math.addExact(end[axis], cells), grown.start[axis]);
    }
    return grown;
  }

  /**
   * {@return this box, moved}
   *
   * @param by what is added to the indices, one for each axis
   * @throws IllegalArgumentException if there are more or fewer
   * @throws ArithmeticException if an index overflows
   */
  public Box shift(long... by) {
    checkAxes("shift", by.length);
    Box moved = new Box(new long[start.length], new long[start.length]);
    for (int axis = 0; axis < start.length; axis++) {
      moved.start[axis] = Math.addExact(start[axis], by[axis]);
      moved.end[axis] = Math.addExact(end[axis], by[axis]);
    }
    return moved;
  }

  private void checkAxes(String call, int axes) {
    if (axes != start.length) {
      throw new IllegalArgumentException(
          "%s was given %s axes, but the box %s has %s".formatted(call, axes, this, start.length));
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Box box
        && Arrays.equals(start, box.start)
        && Arrays.equals(end, box.end);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(start) + Arrays.hashCode(end);
  }

  /** {@return the ranges, such as {@code [0:64, 32:96]}} */
  @Override
  public String toString() {
    return IntStream.range(0, start.length)
        .mapToObj(axis -> start[axis] + ":" + end[axis])
        .toList()
        .toString();
  }
}
