package io.mpirma.internal.collective;

/** The data that travels with a {@link Round}, and how two ranks' data becomes one. */
sealed interface Payload permits PartialScalar, PartialArray, Contributions, Router {
  /**
   * The most that fits one frame of a round. Only a payload that is merged by appending may have
   * more.
   */
  int MOST_BYTES = 15 * 1024;

  long bytes();

  void write(long offset, long to, int bytes);

  /** Takes in what other ranks have brought. If that is the {@code last}, all ranks have agreed. */
  void merge(long from, int bytes, boolean last);

  /** Becomes the finished result, from that offset on. */
  void replace(long from, long offset, int bytes);
}
