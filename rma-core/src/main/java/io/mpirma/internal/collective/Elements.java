package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;

/**
 * A run of elements in an array or a segment, so that one collective serves both. It can be set
 * anew, so that a call allocates nothing. Indices count from its first element.
 */
final class Elements {
  /** A segment is reduced through an array of this size, which stays in the first cache. */
  private static final int COMBINED_BYTES = 8 * 1024;

  ElementType type = ElementType.INT8;
  long count;

  private Object data = MemorySegment.NULL;
  private long offset;

  static Elements of(ElementType type, Object data, long offset, long count) {
    return new Elements().set(type, data, offset, count);
  }

  static Elements whole(ElementType type, Object array) {
    return of(type, array, 0, Array.getLength(array));
  }

  /** The elements of an array or a segment. */
  static long lengthOf(ElementType type, Object data) {
    return data instanceof MemorySegment segment
        ? segment.byteSize() / type.bytes
        : Array.getLength(data);
  }

  /** Whether an array or a segment has a {@link #fixedAddress}. */
  static boolean isFixed(Object data) {
    return data instanceof MemorySegment segment && Loan.mayGoInPlace(segment);
  }

  Elements set(ElementType of, Object in, long from, long length) {
    type = of;
    data = in;
    offset = from;
    count = length;
    return this;
  }

  /** Lets go of the caller's memory. */
  void clear() {
    data = MemorySegment.NULL;
  }

  Elements slice(long from, long to) {
    return of(type, data, offset + from, to - from);
  }

  long bytes() {
    return count * type.bytes;
  }

  /** Their address if they can neither move nor be freed, so that MPI may have them; else 0. */
  long fixedAddress() {
    return data instanceof MemorySegment segment && Loan.mayGoInPlace(segment)
        ? segment.address() + offset * type.bytes
        : 0;
  }

  /** Keeps the collector from ever freeing what has a {@link #fixedAddress}. */
  void leak() {
    if (data instanceof MemorySegment segment) {
      new Loan(segment).end(false);
    }
  }

  void read(long index, int length, long to) {
    if (data instanceof MemorySegment segment) {
      MemorySegment.copy(
          segment, (offset + index) * type.bytes, ALL, to, (long) length * type.bytes);

    } else {
      type.write(data, (int) (offset + index), length, to);
    }
  }

  void write(long from, long index, int length) {
    if (data instanceof MemorySegment segment) {
      MemorySegment.copy(
          ALL, from, segment, (offset + index) * type.bytes, (long) length * type.bytes);

    } else {
      type.read(from, data, (int) (offset + index), length);
    }
  }

  /** Reduces the elements at {@code from} into these. The loops are written for arrays only. */
  void combine(Reduction reduction, long from, long index, int length, Scratch scratch) {
    if (isArray()) {
      Arithmetic.combine(type, reduction, from, data, (int) (offset + index), length);
    } else {
      for (int done = 0, most = COMBINED_BYTES / type.bytes; done < length; done += most) {
        int some = Math.min(most, length - done);
        Elements copy = scratch.of(type, some);
        copyTo(index + done, copy, 0, some);
        copy.combine(reduction, from + (long) done * type.bytes, 0, some, scratch);
        copy.copyTo(0, this, index + done, some);
      }
    }
  }

  void copyTo(long index, Elements other, long otherIndex, long length) {
    if (isArray() && other.isArray()) {
      System.arraycopy(
          data,
          (int) (offset + index),
          other.data,
          (int) (other.offset + otherIndex),
          (int) length);
    } else if (data instanceof MemorySegment from && other.data instanceof MemorySegment to) {
      MemorySegment.copy(
          from,
          (offset + index) * type.bytes,
          to,
          (other.offset + otherIndex) * type.bytes,
          length * type.bytes);
    } else if (data instanceof MemorySegment segment) {
      MemorySegment.copy(
          segment,
          type.layout(),
          (offset + index) * type.bytes,
          other.data,
          (int) (other.offset + otherIndex),
          (int) length);
    } else {
      MemorySegment segment = (MemorySegment) other.data;
      MemorySegment.copy(
          data,
          (int) (offset + index),
          segment,
          type.layout(),
          (other.offset + otherIndex) * type.bytes,
          (int) length);
    }
  }

  private boolean isArray() {
    return data.getClass().isArray();
  }
}
