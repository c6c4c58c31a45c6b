package io.mpirma.internal.channel;

import java.util.Arrays;

/**
 * The count that proves that all of a channel's traffic has ended. Ranks count at different
 * moments, so one sum proves nothing. Two that are equal do: the counts only grow, so every rank
 * stood still between them.
 */
public final class Termination {
  private static final int SENT = 0;
  private static final int RECEIVED = 1;
  private static final int BUSY = 2;
  private static final int OTHERS = 3;

  private long[] last = {};

  /**
   * What a rank adds to the sum. It is {@code busy} if it may yet send without being sent to.
   * {@code others} are its user's, and must stand still too.
   */
  public static long[] count(Channel channel, boolean busy, long... others) {
    return count(channel.sent(), channel.received(), busy, others);
  }

  public static long[] count(long sent, long received, boolean busy, long... others) {
    long[] count = Arrays.copyOf(new long[] {sent, received, busy ? 1 : 0}, OTHERS + others.length);
    System.arraycopy(others, 0, count, OTHERS, others.length);
    return count;
  }

  /** Given the sum of all ranks' counts. The answer is the same on every rank. */
  public boolean isReached(long[] sums) {
    boolean still = Arrays.equals(sums, last);
    last = sums;
    return still && sums[SENT] == sums[RECEIVED] && sums[BUSY] == 0;
  }

  /** The last sum of one of the others. */
  public long sumOf(int other) {
    return last[OTHERS + other];
  }
}
