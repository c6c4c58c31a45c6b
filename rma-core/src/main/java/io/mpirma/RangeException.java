package io.mpirma;

/**
 * A range is negative, overflows, or lies outside the target rank's length. Nothing was written.
 */
public final class RangeException extends RmaException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public RangeException(String message) {
    super(message);
  }
}
