package io.mpirma.internal.job;

import io.mpirma.internal.job.Ballot.Reason;
import java.util.concurrent.atomic.AtomicReference;

/** The status that this rank asks of a failed job, by how its program ended. No call waits. */
final class StatusClaim {
  private enum Outcome {
    RUNNING,

    /** It closed its {@code Mpi}, whether or not that could finalize. */
    CLOSED,

    /** The job must not succeed, whatever the program catches. */
    FAILS_THE_JOB
  }

  private final AtomicReference<Outcome> outcome = new AtomicReference<>(Outcome.RUNNING);
  private final MainThread main;

  StatusClaim(MainThread main) {
    this.main = main;
  }

  void noteClosed() {
    outcome.compareAndSet(Outcome.RUNNING, Outcome.CLOSED);
  }

  void failTheJob() {
    outcome.set(Outcome.FAILS_THE_JOB);
  }

  boolean isRunning() {
    return outcome.get() == Outcome.RUNNING;
  }

  /** Before {@code MPI_Finalize}, when the program's end is yet to come. */
  long soFar() {
    return Ballot.claim(Reason.FOLLOWS_A_FAILURE, outcome.get() == Outcome.FAILS_THE_JOB ? 1 : 0);
  }

  long atExit(boolean leftOpen) {
    if (main.hasDiedOfItsOwn()) {
      return Ballot.claim(Reason.DIED, 1);
    }
    return ExitCall.failing()
        .map(call -> Ballot.claim(Reason.SYSTEM_EXIT, call.status()))
        .orElse(main.hasDied() || leftOpen ? Ballot.claim(Reason.FOLLOWS_A_FAILURE, 1) : soFar());
  }
}
