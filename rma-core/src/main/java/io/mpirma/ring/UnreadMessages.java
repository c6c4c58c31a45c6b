package io.mpirma.ring;

import io.mpirma.internal.job.Group;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Finds the messages that a safe ring's close drops. It compares the counts at the two ends of the
 * lanes, so it does not matter where a message is.
 */
final class UnreadMessages {
  /** An agreement takes few words. */
  private static final int RANKS_AT_ONCE = 1024;

  private static final int MOST_NAMED = 8;

  private final Group group;
  private volatile boolean allowed;

  /**
   * For each rank, its unread messages and whether an exception closed it; empty if all is read.
   */
  private long[] byRank = {};

  UnreadMessages(Group group) {
    this.group = group;
  }

  void allow() {
    allowed = true;
  }

  /** Within a collective, once every lane is closed at both ends. */
  void count(List<Inbox> inboxes, List<Outbox> outboxes, boolean byException) {
    long[] unread = new long[group.size()];
    outboxes.forEach(outbox -> unread[outbox.lane.destination()] += outbox.sent());
    inboxes.forEach(inbox -> unread[group.rank()] -= inbox.passed());
    for (int first = 0; first < unread.length; first += RANKS_AT_ONCE) {
      int end = Math.min(unread.length, first + RANKS_AT_ONCE);
      long[] sums = group.agreement().sum(Arrays.copyOfRange(unread, first, end));
      System.arraycopy(sums, 0, unread, first, sums.length);
    }
    if (Arrays.stream(unread).anyMatch(count -> count > 0)) {
      byRank = group.agreement().gather(allowed ? 0 : unread[group.rank()], byException ? 1 : 0);
    }
  }

  /** Throws the same on every rank. */
  void requireNone() {
    List<String> problems = new ArrayList<>();
    for (int rank = 0; 2 * rank < byRank.length; rank++) {
      long count = byRank[2 * rank];
      if (count > 0 && byRank[2 * rank + 1] != 0) {
        throw group
            .runtime()
            .failure()
            .unfinished(group.trace().inWorld(rank), "its end of a ring");
      } else if (count > 0 && problems.size() < MOST_NAMED) {
        problems.add("rank %s left %s message(s) unread".formatted(rank, count));
      }
    }
    if (!problems.isEmpty()) {
      throw new IllegalStateException(
          "the ring closed, but "
              + String.join(", and ", problems)
              + "; take() until it is empty, or call discard() on that rank");
    }
  }
}
