package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Closes an engine: drains it until nothing more can happen on any rank, then reports the requests
 * that found no partner.
 */
final class EngineDrain implements Teardown {
  // Beside the channel's own counts.
  private static final int FAILED = 0;
  private static final int UNMATCHED = 1;
  private static final int BROKEN_REDUCTIONS = 2;

  /**
   * For messages, receives and reductions without a partner: their number, and one's source and
   * tag.
   */
  private static final int REPORT_WORDS = 7;

  private final Group group;
  private final EngineTask engine;
  private final PendingRequests pending;
  private final Progress progress;
  private final Matching matching;
  private final Termination termination = new Termination();

  /** How many reductions every rank has started. */
  private long commonReductions;

  /** If not, their channel has frames that nobody will read, and cannot be used again. */
  private boolean reductionsMatch = true;

  EngineDrain(Group group, EngineTask engine) {
    this.group = group;
    this.engine = engine;
    this.pending = engine.pending;
    this.progress = group.runtime().progress();
    this.matching = engine.incoming.matching;
  }

  @Override
  public boolean stop(boolean withPeers) {
    pending.openTo(PendingRequests.Submitters.CALLBACKS);
    progress.wake(false);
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
    RuntimeException cause =
        group.runtime().failure().hasHappened()
            ? group.runtime().failure().exception()
            : new IllegalStateException("the engine was closed without its peers");
    failRequests(cause);
    engine.reductions.cancel(cause);
    Waiter.awaitLocally(() -> !engine.callsMpi.get());
  }

  private void failRequests(Throwable cause) {
    pending.stop(cause);
    progress.wake(true);
  }

  @Override
  public boolean settle() {
    commonReductions = -group.agreement().max(-betweenPasses(() -> engine.reductions.started))[0];
    boolean reached = termination.isReached(group.agreement().sum(betweenPasses(this::count)));
    return reached || termination.sumOf(FAILED) > 0;
  }

  private long[] count() {
    long loneReductions = engine.reductions.started - commonReductions;
    long idle = matching.receives() + engine.outgoing.offers() + loneReductions;
    return Termination.count(
        engine.channel,
        pending.unsettled() > idle
            || engine.hasQueuedSteps()
            || engine.incoming.underWay() > 0
            || engine.incoming.backlog.holdsBack()
            || engine.outgoing.isWaitingForChannel(),
        pending.failure() == null ? 0 : 1,
        matching.messages() + matching.receives() + loneReductions,
        engine.reductions.areBroken() ? 1 : 0,
        engine.ended.count(),
        engine.reductions.started);
  }

  @Override
  public void free() {
    List<String> problems;
    try {
      if (termination.sumOf(FAILED) > 0) {
        requireHealthy();
        throw new RmaException("the engine closed undrained, because another rank's has failed");
      }
      pending.openTo(PendingRequests.Submitters.NOBODY);
      problems = termination.sumOf(UNMATCHED) > 0 ? settleUnmatched() : List.of();
      await(() -> pending.failure() != null || engine.ended.isSettled());
      requireHealthy();
    } catch (RuntimeException | Error e) {
      abandon();
      throw e;
    }
    betweenPasses(
        () -> {
          pending.stop(new IllegalStateException("it is closed"));
          progress.remove(engine);
          group.closeChannel(engine.channel);
          if (reductionsMatch && termination.sumOf(BROKEN_REDUCTIONS) == 0) {
            engine.reductions.free();
          }
          return true;
        });
    if (!problems.isEmpty()) {
      throw new IllegalStateException(
          "the engine closed, but "
              + String.join("; ", problems.subList(0, Math.min(problems.size(), 8))));
    }
  }

  private List<String> settleUnmatched() {
    long[] all = group.agreement().gather(betweenPasses(this::unmatched));
    engine.execute(
        () -> {
          engine.outgoing.failOffers();
          matching.clear();
        });
    List<String> problems = new ArrayList<>();

    for (int rank = 0; rank < group.size(); rank++) {
      int at = rank * REPORT_WORDS;
      describe(problems, rank, " never received the send ", all, at);
      describe(problems, rank, " was sent nothing for its receive ", all, at + 3);
      if (all[at + 6] > 0) {
        reductionsMatch = false;
        problems.add(
            "rank " + rank + " submitted " + all[at + 6] + " more allReduce than another rank");
      }
    }
    if (!reductionsMatch) {
      engine.reductions.cancel(
          new IllegalStateException(
              "the engine closed before every rank submitted this allReduce"));
    }
    return problems;
  }

  private long[] unmatched() {
    Arrival message = matching.aMessage();
    Receive<?> receive = matching.aReceive();
    return new long[] {
      matching.messages(),
      message == null ? 0 : message.source,
      message == null ? 0 : message.tag,
      matching.receives(),
      receive == null ? 0 : receive.source,
      receive == null ? 0 : receive.tag,
      engine.reductions.started - commonReductions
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

  private void await(BooleanSupplier done) {
    group.awaitPeer(done, new Awaited(group.rank(), () -> "for its engine to drain"));
  }

  private <R> R betweenPasses(Supplier<R> action) {
    await(progress::tryEnter);
    try {
      return action.get();
    } finally {
      progress.leave();
    }
  }

  private void requireHealthy() {
    group.runtime().failure().check();
    Throwable cause = pending.failure();
    if (cause != null) {
      throw new RmaException("the engine failed: " + cause, cause);
    }
  }
}
