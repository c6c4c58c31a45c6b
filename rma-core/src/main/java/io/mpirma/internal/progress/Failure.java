package io.mpirma.internal.progress;

import io.mpirma.RankFailedException;
import java.util.concurrent.atomic.AtomicInteger;

/** What this process knows of a failure in its job. Ranks are those of the world. */
public final class Failure {
  public static final int NOBODY = -1;

  private final AtomicInteger first = new AtomicInteger(NOBODY);

  /** The rank whose exception has spoiled a call of this one, which has not recovered since. */
  private volatile int suspect = NOBODY;

  private volatile boolean outOfStep;

  public boolean hasHappened() {
    return first.get() != NOBODY;
  }

  public int rank() {
    return first.get();
  }

  /** Returns whether it is the first. */
  public boolean record(int rank) {
    return first.compareAndSet(NOBODY, rank);
  }

  public void check() {
    if (hasHappened()) {
      throw exception();
    }
  }

  /** A new one each time, so that it shows the frames of the thread that throws it. */
  public RankFailedException exception() {
    return new RankFailedException(
        rank(), "rank " + rank() + " has failed; its own output has the cause");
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
