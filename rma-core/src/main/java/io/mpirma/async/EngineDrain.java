package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.Progress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Closes an engine: drains it until nothing more can happen on any rank, then reports the sends and
 * receives that found no partner.
 */
final class EngineDrain implements Teardown, Progress.Task {
  /** Later than a close finds that it is unwinding, so that its exception is the first. */
  private static final long FAREWELL_NANOS = 1_200_000_000;

  /** A look goes through every pending request, which at each pass would all but stop them. */
  private static final long LOOK_NANOS = 100_000_000;

  /** How long an engine that closes without its peers waits for the callbacks of its futures. */
  private static final long ABANDON_NANOS = 1_000_000_000;

  /** For sends and then receives without a partner: their number, and one's source and tag. */
  private static final int REPORT_WORDS = 6;

  private final Group group;
  private final EngineTask engine;
  private final PendingRequests pending;
  private final Progress progress;
  private volatile long closingSince;
  private volatile long nextLook;
  private volatile boolean farewellDue;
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
    closingSince = System.nanoTime();
    nextLook = closingSince + FAREWELL_NANOS;
    farewellDue = true;
    progress.add(this);
    return true;
  }

  /**
   * While this rank waits for its peers to close. One that waits for a message from here never
   * would, so once this rank can send no more it says so, and that peer's receive fails.
   */
  @Override
  public long advance(long now) {
    if (now - nextLook < 0) {
      return LOOK_NANOS;
    }
    nextLook = now + LOOK_NANOS;
    if (farewellDue && pending.failure() == null && engine.hasSentItsLast(closingSince)) {
      cancelFarewell();
      pending.openTo(PendingRequests.Submitters.NOBODY);
      engine.execute(engine.mailbox::discardUnclaimed);
      engine.execute(engine.outgoing::sayFarewell);
    }
    return LOOK_NANOS;
  }

  private void cancelFarewell() {
    farewellDue = false;
    progress.remove(this);
  }

  @Override
  public void abandon() {
    cancelFarewell();
    pending.stop(new IllegalStateException("the engine was closed without its peers"));
    progress.wake(true);
    group.runtime().waiter().awaitSilently(this::isOutOfMpi, ABANDON_NANOS);
  }

  private boolean isOutOfMpi() {
    boolean between = progress.tryEnter();
    if (between) {
      progress.leave();
    }
    return between && pending.unsettled() == 0;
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
    if (farewellDue) {
      cancelFarewell();
    }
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
    int outside = pending.outside.count(closingSince); // First, as these may yet submit.
    // While messages move, this count will differ from the next anyway; so spare the long look.
    long moves = engine.outgoing.started + engine.seen;
    int idle =
        engine.outgoing.requests + (moves == lastMoves ? engine.mailbox.waiting().size() : 0);
    lastMoves = moves;
    return new long[] {
      engine.outgoing.started,
      engine.seen,
      engine.completed + pending.outside.ended(),
      outside + pending.unsettled() - idle + engine.incoming.underWay() + engine.queuedSteps(),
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
    // Not thrown: it failed through its future before this close, and the caller may have coped.
    Receive<?> orphan = engine.mailbox.anOrphan();
    if (orphan != null) {
      Log.warn("on rank " + group.rank() + ", " + orphan.unanswered().getMessage());
    }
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
    Throwable cause = pending.failure();
    if (cause != null) {
      throw new RmaException("the engine failed: " + cause, cause);
    }
  }
}
