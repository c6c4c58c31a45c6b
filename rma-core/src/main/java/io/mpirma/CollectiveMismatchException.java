package io.mpirma;

/**
 * Ranks are in different collectives, or a wait outlasted {@code -Dio.mpirma.closeTimeout}. The
 * communicator is broken from then on: it refuses collectives, and its closes do not wait. Others
 * go on working. The job fails, unless the ranks differed on another communicator than the world.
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
