package io.mpirma;

/**
 * How two values are combined, with Java's meaning: integers wrap, and the element type decides
 * whether they have a sign.
 */
public enum Reduction {
  /** The sum. */
  SUM,
  /** The product. */
  PRODUCT,
  /** The smaller, as {@link Math#min}: NaN if either is, and -0.0 before 0.0. */
  MIN,
  /** The larger, as {@link Math#max}. */
  MAX,
  /** Bitwise and, of integers only. */
  AND,
  /** Bitwise or, of integers only. */
  OR,
  /** Bitwise exclusive or, of integers only. */
  XOR
}
