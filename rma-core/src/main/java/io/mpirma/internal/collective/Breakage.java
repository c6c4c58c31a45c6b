package io.mpirma.internal.collective;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.internal.progress.Failure;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Why a group can no longer be used, if it cannot. Its closes then do not wait. */
public final class Breakage {
  private final Failure failure;
  private volatile @Nullable String reason;

  /** The rank of the world whose exception broke it, if one did. */
  private volatile int culprit = Failure.NOBODY;

  public Breakage(Failure failure) {
    this.failure = failure;
  }

  /** This rank leaves a collective in which its peers may still be. */
  CollectiveMismatchException breakAlone(String why) {
    failure.noteOutOfStep();
    return breakTogether(why, Failure.NOBODY);
  }

  /** Every rank of the group is known to do the same. */
  CollectiveMismatchException breakTogether(String why, int byExceptionOn) {
    culprit = byExceptionOn;
    reason = why;
    return new CollectiveMismatchException(why);
  }

  public boolean isBroken() {
    return reason != null;
  }

  public boolean isByException() {
    return culprit != Failure.NOBODY;
  }

  /** Throws if a rank has failed, or the group is broken. */
  public void check(Object call) {
    failure.check();
    String why = reason;
    if (why != null) {
      throw isByException()
          ? failure.unfinished(culprit, "its collectives: " + why)
          : new CollectiveMismatchException(call + " on a broken communicator: " + why);
    }
  }
}
