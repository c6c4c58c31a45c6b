package io.mpirma.internal.base;

import java.util.function.BiFunction;

/**
 * The kinds of failure that have a public exception. The internal packages may not import those
 * classes, so the public package supplies their constructors before its first call down.
 */
public enum Failure {
  MPI,
  RANK,
  RANGE,
  ALLOCATION,
  MISMATCH,
  OTHER;

  private static volatile BiFunction<Failure, String, RuntimeException> factory =
      (_, message) -> new IllegalStateException(message);

  public static void createWith(BiFunction<Failure, String, RuntimeException> constructors) {
    factory = constructors;
  }

  public RuntimeException of(String message) {
    return factory.apply(this, message);
  }

  public RuntimeException of(String message, Throwable cause) {
    RuntimeException failure = of(message);
    failure.initCause(cause);
    return failure;
  }
}
