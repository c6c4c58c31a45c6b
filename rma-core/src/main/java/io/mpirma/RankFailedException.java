package io.mpirma;

/**
 * A rank has failed, or an exception has ended its part of a batch, a ring or a collective. That
 * rank's own output has the cause. A rank that got a signal has failed only if its shutdown hooks
 * ended before it had closed MPI; the message then names the signal.
 *
 * <p>Once a rank has failed, every wait, pending future and later operation throws this, on every
 * rank. Only {@code close()} and reads of the rank's own memory go on working. No process ends
 * before every rank's handlers and shutdown hooks have run.
 */
public final class RankFailedException extends RmaException {
  private static final long serialVersionUID = 1;

  /** In the world. */
  private final int rank;

  /**
   * Makes one.
   *
   * @param rank the rank that failed, in the world
   * @param message what went wrong
   */
  public RankFailedException(int rank, String message) {
    super(message);
    this.rank = rank;
  }

  /** {@return the first rank to fail, by its rank in the world} */
  public int rank() {
    return rank;
  }
}
