package io.mpirma.async;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Probe.Arrival;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Progress;
import io.mpirma.internal.job.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Closes an engine: drains it until nothing more can happen on any rank, then reports the sends and
 * receives that found no partner.
 */
final class Shutdown implements Resource.Teardown, Progress.Task {
  private static final long FAREWELL_NANOS = 1_000_000_000;

  /** For sends and then receives without a partner: their number, and one's source and tag. */
  private static final int REPORT_WORDS = 6;

  private final Group group;
  private final Loop loop;
  private volatile long stoppedAt;

  Shutdown(Group group, Loop loop) {
    this.group = group;
    this.loop = loop;
  }

  @Override
  public void stop() {
    loop.ledger.openTo(Ledger.Door.CALLBACKS);
    loop.closing = true;
    stoppedAt = System.nanoTime();
    Progress.add(this);
  }

  /**
   * While this rank waits for its peers to close. One that waits for a message from here never
   * would, so once this rank can send no more it says so, and that peer's receive fails.
   */
  @Override
  public long poll() {
    if (System.nanoTime() - stoppedAt > FAREWELL_NANOS && loop.between(this::tryFarewell)) {
      Progress.remove(this);
    }
    return FAREWELL_NANOS / 10;
  }

  private boolean tryFarewell() {
    if (!loop.hasSentItsLast()) {
      return false;
    }
    loop.ledger.openTo(Ledger.Door.NOBODY);
    loop.mailbox.discardUnclaimed();
    for (int rank = 0; rank < group.size(); rank++) {
      loop.outgoing.signal(rank, loop.farewellTag);
    }
    return true;
  }

  @Override
  public void failed(Throwable cause) {
    Progress.remove(loop);
    loop.failed(cause);
  }

  @Override
  public void abandon() {
    Progress.remove(this);
    failed(new IllegalStateException("the engine was closed without its peers"));
  }

  @Override
  public void free() {
    Progress.remove(this);
    boolean drained = false;
    List<String> problems;
    try {
      awaitStandstill();
      loop.ledger.openTo(Ledger.Door.NOBODY);
      problems = loop.between(this::settleLeftovers);
      Patience.poll(() -> loop.ledger.failure() != null || loop.between(this::isEmpty));
      drained = loop.ledger.failure() == null;
    } finally {
      if (!drained) {
        abandon();
      }
    }
    requireHealthy();
    Progress.remove(loop);
    Comms.free(loop.comm);
    if (!problems.isEmpty()) {
      throw new IllegalStateException(
          "the engine closed, but "
              + String.join("; ", problems.subList(0, Math.min(problems.size(), 8))));
    }
  }

  /** The sums over all ranks that decide whether anything can still happen. */
  private record Activity(
      long sent, long seen, long settled, long busy, long unexplained, long failed) {
    Activity(long[] sums) {
      this(sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]);
    }
  }

  /**
   * Ranks count at different moments, so one count proves nothing. Two that are equal do: the
   * counts only grow, so every rank stood still between them.
   */
  private void awaitStandstill() {
    long start = System.nanoTime();
    boolean warned = false;
    Activity before = null;
    while (true) {
      Activity now = new Activity(group.sum(loop.between(this::count)));
      if (now.failed() > 0) {
        requireHealthy();
        throw Failure.OTHER.of("the engine closed undrained, because another rank's has failed");
      }
      if (Objects.equals(now, before)
          && now.sent() == now.seen()
          && now.busy() == 0
          && now.unexplained() <= 0) {
        return;
      }
      before = now;

      long waited = System.nanoTime() - start;
      if (!warned && waited > Patience.WARN_NANOS) {
        warned = true;
        Patience.warn(
            "rank %d's engine is still draining after 10 s; its close ends when no rank's callbacks submit more"
                .formatted(group.rank()));
      }
      Backoff.pause(waited);
    }
  }

  /** This rank's share of an {@link Activity}. */
  private long[] count() {
    int sends = loop.outgoing.flights.size();
    int idle = loop.outgoing.requests + loop.mailbox.waiting().size();
    return new long[] {
      loop.outgoing.started,
      loop.seen,
      loop.ledger.settledCount(),
      loop.ledger.unsettled() - idle + loop.incoming.flights.size(),
      // A send may stay in flight only because nobody receives it.
      sends - loop.mailbox.unreceived(),
      loop.ledger.failure() == null ? 0 : 1
    };
  }

  private List<String> settleLeftovers() {
    // Not thrown: it failed through its future before this close, and the caller may have coped.
    Receive<?> orphan = loop.mailbox.anOrphan();
    if (orphan != null) {
      Patience.warn("on rank " + group.rank() + ", " + orphan.unanswered().getMessage());
    }

    List<Receive<?>> receives = loop.mailbox.waiting();
    Arrival message = loop.mailbox.anUnreceived();
    long[] all =
        group.gather(
            loop.mailbox.unreceived(),
            message == null ? 0 : message.source(),
            message == null ? 0 : message.tag(),
            receives.size(),
            receives.isEmpty() ? 0 : receives.getFirst().source,
            receives.isEmpty() ? 0 : receives.getFirst().tag);
    loop.outgoing.failSendsTo(rank -> all[rank * REPORT_WORDS] > 0);
    loop.mailbox.discardUnclaimed();
    loop.execute(() -> receives.forEach(loop.mailbox::orphan));

    List<String> problems = new ArrayList<>();
    for (int rank = 0; rank < group.size(); rank++) {
      describe(problems, rank, " never received the send ", all, rank * REPORT_WORDS);
      describe(problems, rank, " was sent nothing for its receive ", all, rank * REPORT_WORDS + 3);
    }
    return problems;
  }

  private static void describe(List<String> problems, int rank, String what, long[] all, int at) {
    if (all[at] > 0) {
      problems.add(
          "rank "
              + rank
              + what
              + Receive.describe((int) all[at + 1], (int) all[at + 2])
              + (all[at] > 1 ? " (and " + (all[at] - 1) + " more)" : ""));
    }
  }

  private boolean isEmpty() {
    return loop.ledger.isSettled() && !loop.hasFlights();
  }

  private void requireHealthy() {
    Throwable cause = loop.ledger.failure();
    if (cause != null) {
      throw Failure.OTHER.of("the engine's thread failed: " + cause, cause);
    }
  }
}
