package io.mpirma;

/**
 * A rank is outside the communicator. Negative ranks are too: there is no {@code MPI_PROC_NULL}.
 * Nothing was written.
 */
public final class RankException extends RmaException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public RankException(String message) {
    super(message);
  }
}
