package io.mpirma.internal.progress;

import io.mpirma.RankFailedException;
import java.util.Optional;

/** What this process knows of a failure in its job. Ranks are those of the world. */
public final class Failure {
  public static final int NOBODY = -1;

  private volatile int first = NOBODY;

  /** Set before {@link #first}. */
  private volatile Optional<StopSignal> signal = Optional.empty();

  /** The rank whose exception has spoiled a call of this one, which has not recovered since. */
  private volatile int suspect = NOBODY;

  private volatile boolean outOfStep;

  public boolean hasHappened() {
    return first != NOBODY;
  }

  public int rank() {
    return first;
  }

  /** What stopped that rank with MPI still running, if that is how it failed. */
  public Optional<StopSignal> signal() {
    return signal;
  }

  /** Only the first counts. */
  public synchronized void record(int rank, Optional<StopSignal> stoppedBy) {
    if (!hasHappened()) {
      signal = stoppedBy;
      first = rank;
    }
  }

  /** Once it has happened. */
  public String describe() {
    return "rank " + first + signal.map(it -> " was stopped by " + it).orElse(" has failed");
  }

  public void check() {
    BrokenProtocol.check();
    if (hasHappened()) {
      throw exception();
    }
  }

  /** A new one each time, so that it shows the frames of the thread that throws it. */
  public RankFailedException exception() {
    return new RankFailedException(
        rank(),
        describe()
            + (signal.isEmpty() ? "; its own output has the cause" : " before it had closed MPI"));
  }

  /** For work that an exception on {@code rank} left unfinished. That rank may yet catch it. */
  public RankFailedException unfinished(int rank, String work) {
    suspect = rank;
    return new RankFailedException(rank, "an exception on rank " + rank + " ended " + work);
  }

  /** The program goes on with its peers, so a later failure of this rank is its own. */
  public void recovered() {
    if (suspect != NOBODY) {
      suspect = NOBODY;
    }
  }

  /** Whom to name when the rank {@code self} fails. */
  public int causeFor(int self) {
    int rank = suspect;
    return rank == NOBODY ? self : rank;
  }

  /** This rank has left a collective half-way, in which its peers may still be. */
  public void noteOutOfStep() {
    outOfStep = true;
  }

  public boolean isOutOfStep() {
    return outOfStep;
  }
}
