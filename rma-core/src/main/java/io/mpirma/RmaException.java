package io.mpirma;

/** A failure of this library for which the JDK has no usual exception. */
public class RmaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public RmaException(String message) {
    super(message);
  }

  /**
   * Makes one with a cause.
   *
   * @param message what went wrong
   * @param cause why
   */
  public RmaException(String message, Throwable cause) {
    super(message, cause);
  }
}
