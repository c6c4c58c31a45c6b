package io.mpirma.internal.job;

import io.mpirma.RankFailedException;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.trace.Span;
import java.util.Optional;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One collective close, up to the point where every rank has arrived and all is settled. It
 * advances in short steps, so that another thread can take it over.
 */
abstract class Close {
  private enum Phase {
    STOPPING,
    ENTERING,
    MEETING,
    SETTLING
  }

  final Group group;

  /** Where an exception is passing, if one has caused this close. */
  final Optional<String> exception;

  private final long word;

  private Phase phase = Phase.STOPPING;
  private @Nullable RuntimeException firstStepError;

  Close(Group group, long word, Optional<String> exception) {
    this.group = group;
    this.word = word;

    this.exception = exception;
  }

  /** As {@link Teardown#stop}. */
  abstract boolean stop(boolean peersFollow);

  /** As {@link Teardown#settle}. */
  boolean settle() {
    return true;
  }

  /** Within the collective, once it has settled. */
  abstract void together();

  /** Last, whatever happened; {@code agreed} is whether {@link #together} was called. */
  abstract void end(boolean agreed);

  private boolean meetsPeers() {
    return !group.breakage().isBroken() && !group.runtime().failure().hasHappened();
  }

  /**
   * Returns whether there is nothing left to wait for. The peers are approached only if it is this
   * close's turn.
   */
  final boolean advance(boolean itsTurn) {
    if (phase == Phase.STOPPING && stop(meetsPeers())) {
      phase = Phase.ENTERING;
    }
    if (phase == Phase.ENTERING && !meetsPeers()) {
      if (isUnfinished()) {
        group.breakage().check(Collective.of(word));
      }
      return true;
    }
    if (phase == Phase.ENTERING && itsTurn && group.lock().tryTake(Collective.of(word))) {
      phase = Phase.MEETING;
      group.agreement().begin(word);
    }
    if (phase == Phase.MEETING && group.agreement().haveAllArrived()) {
      group.agreement().confirm(exception);
      phase = Phase.SETTLING;
    }
    return phase == Phase.SETTLING && settle();
  }

  /** The first step, which waits for no peer. Its error, if any, ends the close at the next. */
  final void begin() {
    try {
      var _ = advance(false);
    } catch (RuntimeException e) {
      firstStepError = e;
    }
  }

  /**
   * Runs {@code wait}, which advances this close, and then ends it. A failed rank ends it early.
   */
  final void complete(Runnable wait) {
    boolean agreed = false;
    try {
      if (firstStepError != null) {
        throw firstStepError;
      }
      wait.run();
      if (phase == Phase.SETTLING) {
        agreed = true;
        together();
      }
    } catch (RankFailedException e) {
      if (!group.runtime().failure().hasHappened() || isUnfinished()) {
        throw e;
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      if (phase == Phase.MEETING || phase == Phase.SETTLING) {
        group.lock().release();
      }
      end(agreed);
    }
  }

  /** Whether ending now would leave work undone that the caller must hear of. */
  boolean isUnfinished() {
    return false;
  }

  final Awaited awaited() {
    return new Awaited(
        group.rank(),
        () -> "in " + group.resources.describe(word, group.rank()) + " for its peers",
        () ->
            phase == Phase.SETTLING
                ? " (it ends when nothing is under way and no rank's callbacks submit more)"
                : "",
        () -> phase == Phase.MEETING ? group.agreement().awaitedPeer() : Span.NO_PEER);
  }
}
