package io.mpirma.async;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;

/**
 * The receiving half of flow control. While a sender's unmatched messages exceed its share of this
 * rank's limit, its markers are left unreceived, and so it waits.
 *
 * <p>The message that a program needs may be behind those. So a share from which nothing is being
 * taken grows: soon if this rank is seen to wait, and late if it may only be busy.
 */
final class Allowances {
  private static final long LIMIT_BYTES = 64 << 20;
  private static final long SMALLEST_SHARE = 1 << 20;

  /** What a message costs beside its bytes. */
  private static final int OVERHEAD_BYTES = 256;

  /** Of a larger message, MPI leaves the rest with its sender. */
  private static final int LARGEST_EAGER = 64 * 1024;

  private static final long WAITING_STALL_NANOS = 100_000_000;

  /** A backlog that moved this lately may only have a slow receiver. */
  private static final long SLOW_NANOS = 3_000_000_000L;

  private static final long SILENT_STALL_NANOS = 10_000_000_000L;

  private final Incoming incoming;
  private final long share;
  private final long[] held;
  private final long[] allowed;

  /** When each sender's backlog began, or a message was last taken from it. */
  private final long[] lastMoved;

  /** Whether any message has been taken from that backlog. */
  private final boolean[] touched;

  private final Map<Integer, Blocked> blocked = new HashMap<>();

  /** A sender whose markers are unreceived. */
  private static final class Blocked {
    final Queue<Long> markers = new ArrayDeque<>();

    /** The least that was held since the last marker came, and when. */
    long least;

    long since;
  }

  Allowances(int ranks, Incoming incoming) {
    this.incoming = incoming;
    this.share = Math.max(LIMIT_BYTES / Math.max(ranks - 1, 1), SMALLEST_SHARE);
    this.held = new long[ranks];
    this.allowed = new long[ranks];
    Arrays.fill(allowed, share);
    this.lastMoved = new long[ranks];
    this.touched = new boolean[ranks];
  }

  /** What an unmatched message of this size takes at its receiver. */
  static long heldBytes(long bytes) {
    return OVERHEAD_BYTES + Math.min(bytes, LARGEST_EAGER);
  }

  void hold(Arrival message) {
    if (held[message.source] == 0) {
      lastMoved[message.source] = System.nanoTime();
      touched[message.source] = false;
    }
    held[message.source] += heldBytes(message.bytes);
  }

  void release(Arrival message) {
    held[message.source] -= heldBytes(message.bytes);
    if (held[message.source] > 0) {
      lastMoved[message.source] = System.nanoTime();
      touched[message.source] = true;
    }
    if (held[message.source] < share) {
      allowed[message.source] = share;
    }
  }

  void marker(int source, long handle, long now) {
    Blocked sender = blocked.computeIfAbsent(source, _ -> new Blocked());
    sender.markers.add(handle);
    sender.least = held[source];
    sender.since = now;
  }

  boolean isBlocking() {
    return !blocked.isEmpty();
  }

  /**
   * Lets go the senders that may go on; if {@code closing}, all.
   *
   * @param waiting whether a thread waits in the library
   * @param expecting whether a receive is pending, which it may also be while the rank computes
   */
  void advance(long now, boolean waiting, boolean expecting, boolean closing) {
    for (var senders = blocked.entrySet().iterator(); senders.hasNext(); ) {
      Map.Entry<Integer, Blocked> entry = senders.next();
      int source = entry.getKey();
      Blocked sender = entry.getValue();
      boolean still = now - lastMoved[source] > SLOW_NANOS;
      boolean stuck = still ? waiting || expecting : waiting && !touched[source];
      if (held[source] < sender.least) {
        sender.least = held[source];
        sender.since = now;
      } else if (now - sender.since > (stuck ? WAITING_STALL_NANOS : SILENT_STALL_NANOS)) {
        allowed[source] = held[source] + share;
      }
      if (closing || held[source] <= allowed[source]) {
        sender.markers.forEach(handle -> incoming.discard(Outgoing.MARKER_BYTES, handle));
        senders.remove();
      }
    }
  }
}
