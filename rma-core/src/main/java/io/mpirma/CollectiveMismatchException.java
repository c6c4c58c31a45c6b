package io.mpirma;

/**
 * Ranks are in different collectives, most often because one threw and is closing its resources; or
 * a wait outlasted {@code -Dio.mpirma.closeTimeout}. The communicator is broken from then on: later
 * closes do not wait, MPI is not finalized, and the job fails.
 */
public final class CollectiveMismatchException extends RmaException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public CollectiveMismatchException(String message) {
    super(message);
  }
}
