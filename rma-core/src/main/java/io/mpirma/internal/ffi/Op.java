package io.mpirma.internal.ffi;

import io.mpirma.Reduction;

/** The predefined operations of MPI's atomics, by their names there. */
public enum Op {
  SUM,
  PROD,
  MIN,
  MAX,
  BAND,
  BOR,
  BXOR,
  REPLACE,
  NO_OP;

  final long handle = Handles.constant("MPI_" + name());

  public static Op of(Reduction reduction) {
    return switch (reduction) {
      case SUM -> SUM;
      case PRODUCT -> PROD;
      case MIN -> MIN;
      case MAX -> MAX;
      case AND -> BAND;
      case OR -> BOR;
      case XOR -> BXOR;
    };
  }
}
