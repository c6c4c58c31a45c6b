package io.mpirma.mailbox;

import io.mpirma.RankFailedException;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;

/** Closes a mailbox, and tells every rank of the messages that this drops. */
final class MailboxClose implements Teardown {
  // Beside the endpoint's own counts.
  private static final int DISCARDED = 0;
  private static final int FAILED = 1;
  private static final int BY_EXCEPTION = 2;

  /**
   * Whether a drain has told every rank that a handler threw. Only the mailbox's thread sets it.
   */
  boolean isReported;

  private final Group group;
  private final String name;
  private final Dispatcher dispatcher;
  private final Shipments shipments;
  private final Span span;
  private boolean byException;
  private boolean leavesMessages;

  MailboxClose(Group group, String name, Dispatcher dispatcher) {
    this.group = group;
    this.name = name;
    this.dispatcher = dispatcher;
    this.shipments = dispatcher.shipments;
    this.span = group.trace().begin(Trace.Kind.BATCH);
  }

  void noteReported() {
    isReported = true;
    shipments.discard(0);
  }

  /** Within a collective. The lowest rank on which it {@code holds}. */
  int lowestRank(boolean holds) {
    return (int) -group.agreement().max(holds ? -group.rank() : -group.size())[0];
  }

  RankFailedException unfinished(int rank) {
    return group.runtime().failure().unfinished(group.trace().inWorld(rank), "its work on " + name);
  }

  @Override
  public void markUnfinished() {
    byException = true;
  }

  @Override
  public boolean stop(boolean withPeers) {
    if (!BrokenProtocol.exists()) {
      shipments.discard(dispatcher.gathered());
      leavesMessages = shipments.discarded() > 0 || shipments.waiting() > 0;
    }
    return true;
  }

  @Override
  public boolean wouldDropWork() {
    return leavesMessages && !isReported;
  }

  @Override
  public boolean settle() {
    return shipments.endpoint.settle(
        () ->
            new long[] {
              shipments.discarded(), dispatcher.thrown == null ? 0 : 1, byException ? 1 : 0
            });
  }

  @Override
  public void free() {
    Endpoint endpoint = shipments.endpoint;
    long left = endpoint.sumOf(DISCARDED);
    end(true);
    if (isReported) {
      return;
    } else if (endpoint.sumOf(FAILED) > 0) {
      throw unfinished(lowestRank(dispatcher.thrown != null));
    } else if (left > 0 && endpoint.sumOf(BY_EXCEPTION) > 0) {
      throw unfinished(lowestRank(byException));
    } else if (left > 0) {
      throw new IllegalStateException(
          "%s closed with %s message(s) that were never handled; call drain() on every rank first"
              .formatted(name, left));
    }
  }

  @Override
  public void abandon() {
    end(false);
  }

  private void end(boolean settled) {
    shipments.end(settled);
    span.end(name, Span.NO_PEER, dispatcher.sentBytes);
  }
}
