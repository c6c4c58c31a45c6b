package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * What ranks bring to a round for all to see. Each is a rank, a size and that many bytes; or, for
 * an array that must travel apart, a rank and the complement of its length.
 */
final class Contributions implements Payload {
  private static final int SIZE = Integer.BYTES;
  private static final int DATA = 2 * Integer.BYTES;

  /** Enough for the few words that this library's own collectives gather. */
  private static final int LEAST_SHARE = 64;

  /** The most that a rank may bring, if every rank brings something. */
  final int share;

  /** The most that there can be together. */
  final int capacity;

  private final int rank;
  private final int ranks;
  private final Staging buffer = new Staging();
  private int used;

  Contributions(int rank, int ranks) {
    this.rank = rank;
    this.ranks = ranks;
    this.share = Math.max(LEAST_SHARE, Math.ceilDiv(MOST_BYTES, ranks));
    this.capacity = ranks * (DATA + share);
  }

  /** Starts a round to which this rank brings nothing. */
  Payload startEmpty() {
    used = 0;
    return this;
  }

  /** Starts a round, and returns where to write this rank's {@code bytes}. */
  long start(int bytes) {
    long at = buffer.atLeast(capacity);
    ALL.set(JAVA_INT_UNALIGNED, at, rank);
    ALL.set(JAVA_INT_UNALIGNED, at + SIZE, bytes);
    used = DATA + Math.max(bytes, 0);
    return at + DATA;
  }

  /** Starts a round to which this rank brings only a length. */
  void startApart(int length) {
    long _ = start(~length);
  }

  /** After a round to which one rank brought something: where that is. */
  long only() {
    return buffer.address() + DATA;
  }

  /** After a round to which every rank brought something: where each one's is. */
  long[] byRank() {
    long[] data = new long[ranks];
    for (long at = buffer.address();
        at < buffer.address() + used;
        at += DATA + Math.max(size(at + DATA), 0)) {
      data[ALL.get(JAVA_INT_UNALIGNED, at)] = at + DATA;
    }
    return data;
  }

  static boolean isAnyApart(long[] data) {
    for (long at : data) {
      if (size(at) < 0) {
        return true;
      }
    }
    return false;
  }

  /** The number of elements in the array that a rank has brought, or will send apart. */
  static int length(long data, ElementType type) {
    return size(data) < 0 ? ~size(data) : size(data) / type.bytes;
  }

  private static int size(long data) {
    return ALL.get(JAVA_INT_UNALIGNED, data - DATA + SIZE);
  }

  @Override
  public int bytes() {
    return used;
  }

  @Override
  public void write(long to) {
    MemorySegment.copy(ALL, buffer.address(), ALL, to, used);
  }

  @Override
  public void merge(long from, int bytes) {
    MemorySegment.copy(ALL, from, ALL, buffer.atLeast(capacity) + used, bytes);
    used += bytes;
  }

  @Override
  public void replace(long from, int bytes) {
    used = 0;
    merge(from, bytes);
  }

  void free() {
    buffer.free();
  }
}
