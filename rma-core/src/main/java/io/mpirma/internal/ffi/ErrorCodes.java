package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.MpiException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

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
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(MpiLibrary.LONGEST_TEXT);
      boolean known =
          ERROR_STRING.attempt(code, text.address(), arena.allocate(JAVA_LONG).address()) == 0;
      return new MpiException(
          function + " failed: " + (known ? text.getString(0).strip() : "code " + code));
    }
  }
}
