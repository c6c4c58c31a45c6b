package io.mpirma.global;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/**
 * Pairs of words, sorted by the rank that they are for. A bucket's first pair is a header, whose
 * first word says where its pairs end.
 */
final class Buckets {
  static final int HEADER = 2;

  // The ranks share a budget, within these sizes of a bucket.
  private static final int BUDGET_WORDS = 512 * 1024;
  private static final int FEWEST_WORDS = 512;
  private static final int MOST_WORDS = 32 * 1024;

  /** Words in each; a power of two. */
  final int size;

  final long[] words;
  private final int[] ends;

  Buckets(int ranks) {
    int each = sizeFor(ranks);
    this.size = each;
    this.words = new long[ranks * each];
    this.ends = IntStream.range(0, ranks).map(rank -> rank * each + HEADER).toArray();
  }

  static int sizeFor(int ranks) {
    return Math.clamp(Integer.highestOneBit(BUDGET_WORDS / ranks), FEWEST_WORDS, MOST_WORDS);
  }

  /** Returns false if the bucket is full. */
  boolean offer(int rank, long first, long second) {
    int end = ends[rank];
    if ((end & (size - 1)) == 0) {
      return false;
    }
    words[end] = first;
    words[end + 1] = second;
    ends[rank] = end + 2;
    return true;
  }

  int start(int rank) {
    return rank * size + HEADER;
  }

  int end(int rank) {
    return ends[rank];
  }

  boolean isEmpty(int rank) {
    return end(rank) == start(rank);
  }

  void clear(int rank) {
    ends[rank] = start(rank);
  }

  /** Writes a bucket to native memory, and returns its bytes. */
  int write(int rank, long to) {
    int count = end(rank) - rank * size;
    words[rank * size] = count;
    MemorySegment.copy(words, rank * size, ALL, JAVA_LONG, to, count);
    return count * Long.BYTES;
  }

  /** Reads what {@link #write} wrote. Its pairs lie from {@link #HEADER} up to the result. */
  static int read(long from, long[] bucket) {
    int count = (int) ALL.get(JAVA_LONG, from);
    MemorySegment.copy(ALL, JAVA_LONG, from, bucket, 0, count);
    return count;
  }
}
