package io.mpirma.internal.base;

import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/** States what the code knows, and the types cannot say. */
public final class Invariant {
  private Invariant() {}

  public static <T extends @NonNull Object> T present(@Nullable T value) {
    if (value == null) {
      throw new IllegalStateException("a fault in mpi-rma: a value that must be there is missing");
    }
    return value;
  }
}
