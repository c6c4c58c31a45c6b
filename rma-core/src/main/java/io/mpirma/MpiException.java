package io.mpirma;

/** MPI could not be loaded, or one of its calls failed. The message carries MPI's own text. */
public final class MpiException extends RmaException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public MpiException(String message) {
    super(message);
  }

  /**
   * Makes one with a cause.
   *
   * @param message what went wrong
   * @param cause why
   */
  public MpiException(String message, Throwable cause) {
    super(message, cause);
  }
}
