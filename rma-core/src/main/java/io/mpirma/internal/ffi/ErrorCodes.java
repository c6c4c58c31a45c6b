package io.mpirma.internal.ffi;

import io.mpirma.MpiException;

/** Turns MPI's return codes into exceptions that carry MPI's own text. */
final class ErrorCodes {
  private static final Downcall ERROR_STRING = new Downcall("MPI_Error_string", 3);

  private ErrorCodes() {}

  static void check(int code, String function) {
    if (code != 0) {
      throw failure(code, function);
    }
  }

  private static RuntimeException failure(int code, String function) {
    String text =
        function.equals("MPI_Error_string") ? "code " + code : ERROR_STRING.textResult(code);
    return new MpiException(function + " failed: " + text);
  }
}
