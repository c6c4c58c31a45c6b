package io.mpirma;

/**
 * A window, a communicator or something built on them could not be made. Every rank gets this
 * exception, its message names the rank at fault, and the communicator stays usable.
 */
public final class AllocationException extends RmaException {
  private static final long serialVersionUID = 1;

  /**
   * Makes one.
   *
   * @param message what went wrong
   */
  public AllocationException(String message) {
    super(message);
  }

  /**
   * Makes one with a cause.
   *
   * @param message what went wrong
   * @param cause why
   */
  public AllocationException(String message, Throwable cause) {
    super(message, cause);
  }
}
