package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Closes an engine: drains it until nothing more can happen on any rank, then reports the sends and
 * receives that found no partner.
 */
final class EngineDrain implements Teardown {

  /** For sends and then receives without a partner: their number, and one's source and tag. */
  private static final int REPORT_WORDS = 6;

  private final Group group;
  private final EngineTask engine;
  private final PendingRequests pending;
  private final Progress progress;

  private long[] lastSums = {};
  private long lastMoves = -1;

  EngineDrain(Group group, EngineTask engine) {
    this.group = group;
    this.engine = engine;
    this.pending = engine.pending;
    this.progress = group.runtime().progress();
  }

  @Override
  public boolean stop(boolean withPeers) {
    pending.openTo(PendingRequests.Submitters.CALLBACKS);

    return true;
  }

  @Override
  public void fail() {
    failRequests(group.runtime().failure().exception());
  }

  /** After a failure its futures tell. */
  @Override
  public boolean wouldDropWork() {
    return pending.unsettled() > 0 && !group.runtime().failure().hasHappened();
  }

  @Override
  public void abandon() {
    failRequests(
        group.runtime().failure().hasHappened()
            ? group.runtime().failure().exception()
            : new IllegalStateException("the engine was closed without its peers"));
    Waiter.awaitLocally(() -> !engine.callsMpi);
  }

  private void failRequests(Throwable cause) {
    pending.stop(cause);
    progress.wake(true);
  }

  @Override
  public void free() {
    List<String> problems;
    try {
      if (lastSums[FAILED] > 0) {
        requireHealthy();
        throw new RmaException("the engine closed undrained, because another rank's has failed");
      }
      pending.openTo(PendingRequests.Submitters.NOBODY);
      problems = settleLeftovers();
      await(() -> pending.failure() != null || betweenPasses(this::isEmpty));
      requireHealthy();
    } catch (RuntimeException | Error e) {
      abandon();
      throw e;
    }
    betweenPasses(
        () -> {
          engine.free();
          return true;
        });
    Comms.free(engine.comm);
    if (!problems.isEmpty()) {
      throw new IllegalStateException(
          "the engine closed, but "
              + String.join("; ", problems.subList(0, Math.min(problems.size(), 8))));
    }
  }

  private void await(BooleanSupplier done) {
    String wait = "rank %d's engine is still draining".formatted(group.rank());
    if (!group.runtime().waiter().await(done, () -> wait)) {
      throw group.agreement().giveUp(wait);
    }
  }

  private <R> R betweenPasses(Supplier<R> action) {

    await(progress::tryEnter);
    try {
      return action.get();
    } finally {
      progress.leave();
    }
  }

  /**
   * Ranks count at different moments, so one count proves nothing. Two that are equal do: the
   * counts only grow, so every rank stood still between them.
   */
  @Override
  public boolean settle() {

    long[] sums = group.agreement().sum(betweenPasses(this::count));
    boolean unchanged = Arrays.equals(sums, lastSums);
    lastSums = sums;
    return sums[FAILED] > 0
        || (unchanged && sums[SENT] == sums[SEEN] && sums[BUSY] == 0 && sums[UNEXPLAINED] <= 0);
  }

  // Places in a count.
  private static final int SENT = 0;
  private static final int SEEN = 1;
  private static final int BUSY = 3;
  private static final int UNEXPLAINED = 4;
  private static final int FAILED = 5;

  private long[] count() {

    // While messages move, this count will differ from the next anyway; so spare the long look.
    long moves = engine.outgoing.started + engine.seen;
    int idle =
        engine.outgoing.requests + (moves == lastMoves ? engine.mailbox.waiting().size() : 0);
    lastMoves = moves;
    return new long[] {
      engine.outgoing.started,
      engine.seen,
      engine.completed.get(),
      pending.unsettled() - idle + engine.incoming.underWay() + engine.queuedSteps(),
      // A send may stay in flight only because nobody receives it.
      engine.outgoing.flights.size() - engine.mailbox.unreceived(),
      pending.failure() == null ? 0 : 1
    };
  }

  private List<String> settleLeftovers() {
    long[] all = group.agreement().gather(betweenPasses(this::leftovers));
    engine.execute(
        () -> {
          engine.outgoing.failSendsTo(rank -> all[rank * REPORT_WORDS] > 0);
          engine.mailbox.waiting().forEach(engine.mailbox::orphan);
        });
    await(() -> engine.queuedSteps() == 0);
    long[] _ = group.agreement().max(0); // Every sender now knows what a completed send means.
    engine.execute(engine.mailbox::discardUnclaimed);

    List<String> problems = new ArrayList<>();
    for (int rank = 0; rank < group.size(); rank++) {
      describe(problems, rank, " never received the send ", all, rank * REPORT_WORDS);
      describe(problems, rank, " was sent nothing for its receive ", all, rank * REPORT_WORDS + 3);
    }
    return problems;
  }

  private long[] leftovers() {

    List<Receive<?>> receives = engine.mailbox.waiting();
    Arrival message = engine.mailbox.anUnreceived();
    return new long[] {
      engine.mailbox.unreceived(),
      message == null ? 0 : message.source,
      message == null ? 0 : message.tag,
      receives.size(),
      receives.isEmpty() ? 0 : receives.getFirst().source,
      receives.isEmpty() ? 0 : receives.getFirst().tag
    };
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
    return pending.unsettled()
            + engine.queuedSteps()
            + engine.outgoing.flights.size()
            + engine.incoming.underWay()
        == 0;
  }

  private void requireHealthy() {
    group.runtime().failure().check();
    Throwable cause = pending.failure();
    if (cause != null) {
      throw new RmaException("the engine failed: " + cause, cause);
    }
  }
}
