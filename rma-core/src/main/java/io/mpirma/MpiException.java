package io.mpirma;

/** MPI could not be loaded, or one of its calls failed. The message carries MPI's own text. */
public final class MpiException extends RmaException {
  private static final long serialVersionUID = 1;

  MpiException(String message) {
    super(message);
  }
}
