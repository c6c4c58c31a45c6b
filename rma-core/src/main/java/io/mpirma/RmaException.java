package io.mpirma;

import io.mpirma.internal.base.Failure;

/** A failure of this library for which the JDK has no usual exception. */
public class RmaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  RmaException(String message) {
    super(message);
  }

  static RmaException of(Failure kind, String message) {
    return switch (kind) {
      case MPI -> new MpiException(message);
      case RANK -> new RankException(message);
      case RANGE -> new RangeException(message);
      case ALLOCATION -> new AllocationException(message);
      case MISMATCH -> new CollectiveMismatchException(message);
      case OTHER -> new RmaException(message);
    };
  }
}
