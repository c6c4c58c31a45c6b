package io.mpirma.async;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.progress.Allowance;
import java.util.BitSet;

/**
 * Gives senders their credit back: for a message that has its receive, and for one that has none
 * while the allowance has room for it. So a rank always reads, and only those that flood it wait.
 */
final class Backlog {
  static final long LIMIT_BYTES = 64 << 20;

  private static final long ASK_NANOS = 1_000_000;

  private final Allowance allowance = new Allowance(LIMIT_BYTES);
  private final Outgoing outgoing;
  private final int rank;

  // For each sender: credit for which the allowance has no room, and credit that is yet to be sent.
  private final long[] withheld;
  private final long[] owed;

  private final BitSet heldBack = new BitSet();
  private long lastAsked = System.nanoTime();
  private boolean warned;

  Backlog(Outgoing outgoing, int rank, int ranks) {
    this.outgoing = outgoing;
    this.rank = rank;
    this.withheld = new long[ranks];
    this.owed = new long[ranks];
  }

  /** A message has found no receive. */
  void add(Arrival message) {
    message.placeInBacklog = allowance.place();
    withheld[message.source] += Frames.cost(message.bytes);
    if (!heldBack.get(message.source)) {
      ask(message.source, System.nanoTime());
    }
  }

  /** A receive has taken one that was added. */
  void remove(Arrival message) {
    long cost = Frames.cost(message.bytes);
    long due = Math.min(cost, withheld[message.source]);
    withheld[message.source] -= due;
    allowance.release(cost - due, message.placeInBacklog);
    owe(message.source, due);
  }

  private void ask(int source, long now) {
    if (withheld[source] > 0 && allowance.tryHold(withheld[source], now)) {
      owe(source, withheld[source]);
      withheld[source] = 0;
    }
    heldBack.set(source, withheld[source] > 0);
  }

  void owe(int source, long credit) {
    owed[source] += credit;
    if (owed[source] >= outgoing.fullCredit / 2) {
      pay(source);
    }
  }

  private void pay(int source) {
    if (owed[source] > 0) {
      outgoing.control(source, Frames.CREDIT, owed[source], 0);
      owed[source] = 0;
    }
  }

  /** One that is held back gets even a little credit, by which it sees that messages are taken. */
  void advance(long now) {
    if (heldBack.isEmpty() || now - lastAsked < ASK_NANOS) {
      return;
    }
    lastAsked = now;
    for (int source = 0; (source = heldBack.nextSetBit(source)) >= 0; source++) {
      ask(source, now);
      pay(source);
    }
    if (!warned && allowance.isAtHardLimit()) {
      warned = true;
      Log.warn(
          "rank %s holds its %s of messages without a receive; their senders wait until it receives some"
              .formatted(rank, allowance));
    }
  }

  boolean holdsBack() {
    return !heldBack.isEmpty();
  }
}
