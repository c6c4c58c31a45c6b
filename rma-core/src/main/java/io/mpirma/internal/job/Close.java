package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.trace.Span;
import java.util.function.BooleanSupplier;

/**
 * One collective close, up to the point where every rank has arrived and all is settled. It
 * advances in short steps, so that another thread can take it over.
 */
abstract class Close {
  private enum Stage {
    STOPPING,
    ENTERING,
    MEETING,
    SETTLING
  }

  final Group group;
  private final long word;
  private final boolean withPeers;
  private Stage stage = Stage.STOPPING;

  Close(Group group, long word, boolean withPeers) {
    this.group = group;
    this.word = word;
    this.withPeers = withPeers;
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

  /** It is about to be left pending. */
  void leftPending() {}

  private boolean meetsPeers() {
    return withPeers && !group.runtime().breakage.isAnyBroken();
  }

  /**
   * Returns whether there is nothing left to wait for. The peers are approached only if it is this
   * close's turn.
   */
  final boolean advance(boolean itsTurn) {
    if (stage == Stage.STOPPING && stop(meetsPeers())) {
      stage = Stage.ENTERING;
    }
    if (stage == Stage.ENTERING && !meetsPeers()) {
      return true;
    }
    if (stage == Stage.ENTERING && itsTurn && group.tryEnter(Collective.of(word))) {
      stage = Stage.MEETING;
      group.agreement().begin(word);
    }
    if (stage == Stage.MEETING && group.agreement().haveAllArrived()) {
      group.agreement().confirm();
      stage = Stage.SETTLING;
    }
    return stage == Stage.SETTLING && settle();
  }

  /** Runs {@code wait}, which advances this close, and then ends it unless that returns false. */
  final boolean complete(BooleanSupplier wait) {
    boolean left = false;
    boolean agreed = false;
    try {
      left = !wait.getAsBoolean();
      if (!left && stage == Stage.SETTLING) {
        agreed = true;
        together();
      }
      return !left;
    } finally {
      if (!left) {
        if (stage == Stage.MEETING || stage == Stage.SETTLING) {
          group.leave();
        }
        end(agreed);
      }
    }
  }

  final Awaited awaited() {
    return Awaited.onPeer(
        () -> stage == Stage.MEETING ? group.agreement().awaitedPeer() : Span.NO_PEER,
        this::describeWait);
  }

  final String describeWait() {
    return stage == Stage.SETTLING
        ? "rank %d is still draining in %s, which ends when nothing is under way and no rank's callbacks submit more"
            .formatted(group.rank(), group.resources.describe(word, group.rank()))
        : group.agreement().describeWait(word);
  }
}
