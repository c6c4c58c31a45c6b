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
          "a box needs a start and an end for each axis, not %d and %d"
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

  /** {@return the number of cells} */
  public long count() {
    long count = 1;
    for (int axis = 0; axis < start.length; axis++) {
      if (end[axis] == start[axis]) {
        return 0;
      }
    }
    for (int axis = 0; axis < start.length; axis++) {
      count = Math.multiplyExact(count, Math.subtractExact(end[axis], start[axis]));
    }
    return count;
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
