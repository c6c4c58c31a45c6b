package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** What ranks bring to a round for all to see. Each is a rank, a size and that many bytes. */
final class Contributions implements Payload {
  private static final int SIZE = Integer.BYTES;
  private static final int DATA = 2 * Integer.BYTES;

  private final int rank;
  private final int ranks;
  private final NativeBytes all = new NativeBytes();

  Contributions(int rank, int ranks) {
    this.rank = rank;
    this.ranks = ranks;
  }

  /** Starts a round to which this rank brings nothing. */
  Payload startEmpty() {
    all.clear();
    return this;
  }

  /** Starts a round, and returns where to write this rank's {@code bytes}. */
  long start(int bytes) {
    all.clear();
    long at = all.append(DATA + (long) bytes);
    ALL.set(JAVA_INT_UNALIGNED, at, rank);
    ALL.set(JAVA_INT_UNALIGNED, at + SIZE, bytes);
    return at + DATA;
  }

  /** After a round to which one rank brought something: where that is. */
  long only() {
    return all.address() + DATA;
  }

  /** After a round: where each rank's is, or 0 if it brought none. */
  long[] byRank() {
    long[] data = new long[ranks];
    for (long at = all.address(); at < all.address() + all.size(); at += DATA + size(at + DATA)) {
      data[ALL.get(JAVA_INT_UNALIGNED, at)] = at + DATA;
    }
    return data;
  }

  static int size(long data) {
    return ALL.get(JAVA_INT_UNALIGNED, data - DATA + SIZE);
  }

  @Override
  public long bytes() {
    return all.size();
  }

  @Override
  public void write(long offset, long to, int bytes) {
    MemorySegment.copy(ALL, all.address() + offset, ALL, to, bytes);
  }

  @Override
  public void merge(long from, int bytes, boolean last) {
    all.append(from, bytes);
  }

  @Override
  public void replace(long from, long offset, int bytes) {
    if (offset == 0) {
      all.clear();
    }
    all.append(from, bytes);
  }

  void free() {
    all.free();
  }
}
