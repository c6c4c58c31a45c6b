package io.mpirma.internal.collective;

/** The data that travels with a {@link Round}, and how two ranks' data becomes one. */
sealed interface Payload permits PartialScalar, PartialArray, Contributions {
  /** The most that an array may add to a round. */
  int MOST_BYTES = 32 * 1024;

  int bytes();

  void write(long to);

  /** Takes in what other ranks have brought. */
  void merge(long from, int bytes);

  /** Becomes the finished result. */
  void replace(long from, int bytes);
}
