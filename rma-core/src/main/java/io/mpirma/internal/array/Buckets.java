package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Pairs of words on their way to their owners, in a bucket for each that has had any. One thread
 * fills them; the channel is its caller's to guard.
 */
final class Buckets {
  /** What an owner does with pairs. */
  interface Owner {
    void apply(long[] pairs, int end);
  }

  // The ranks share a budget, within these sizes of a bucket.
  private static final int BUDGET_WORDS = 512 * 1024;
  private static final int FEWEST_WORDS = 512;

  /** Open MPI sends less than 64 KiB over TCP without a handshake. */
  private static final int MOST_WORDS = 60 * 1024 / Long.BYTES;

  private static final long[] NONE = {};

  private final Channel channel;
  private final int rank;
  private final int size;
  private final Owner owner;
  private final long[][] buckets;
  private final int[] ends;

  /** The ranks that have a bucket. */
  private final List<Integer> used = new ArrayList<>();

  private long[] arrived = NONE;

  Buckets(Channel channel, int rank, int ranks, Owner owner) {
    this.channel = channel;
    this.rank = rank;
    this.owner = owner;
    this.size = Math.clamp(BUDGET_WORDS / ranks & -2, FEWEST_WORDS, MOST_WORDS);
    this.buckets = new long[ranks][];
    this.ends = new int[ranks];
    Arrays.fill(buckets, NONE);
  }

  /** Returns false if the bucket is full. */
  boolean offer(int to, long first, long second) {
    long[] bucket = buckets[to];
    int end = ends[to];
    if (end == bucket.length) {
      return false;
    }
    bucket[end] = first;
    bucket[end + 1] = second;
    ends[to] = end + 2;
    return true;
  }

  long bytesFor(int to) {
    return (long) ends[to] * Long.BYTES;
  }

  /** Makes room in a bucket. Returns false if there is no credit for it yet. */
  boolean tryEmpty(int to) {
    if (buckets[to].length == 0) {
      buckets[to] = new long[Math.min(size, channel.largestFrame(to) / Long.BYTES & -2)];
      used.add(to);
    } else if (to == rank) {
      owner.apply(buckets[to], ends[to]);
    } else if (ends[to] > 0) {
      long frame = channel.reserve(to, ends[to] * Long.BYTES);
      if (frame == 0) {
        return false;
      }
      MemorySegment.copy(buckets[to], 0, ALL, JAVA_LONG_UNALIGNED, frame, ends[to]);
      channel.send(to, 0, ends[to] * Long.BYTES);
    }
    ends[to] = 0;
    return true;
  }

  List<Integer> used() {
    return used;
  }

  /** Applies the next bucket that has come. Returns whether there was one. */
  boolean receive() {
    int from = channel.next();
    if (from == Channel.NOBODY) {
      return false;
    }
    long frame = channel.peek(from);
    int words = Frame.bytes(frame) / Long.BYTES;
    if (arrived.length == 0) {
      arrived = new long[size];
    }
    MemorySegment.copy(ALL, JAVA_LONG_UNALIGNED, frame, arrived, 0, words);
    channel.release(from);
    owner.apply(arrived, words);
    return true;
  }
}
