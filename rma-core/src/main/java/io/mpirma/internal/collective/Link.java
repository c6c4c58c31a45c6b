package io.mpirma.internal.collective;

/**
 * Carries chunks of bytes to other ranks, each pair's in order. No call waits. A rank has one chunk
 * reserved at a time, and receives from one peer at a time.
 */
sealed interface Link permits MpiLink, SharedLink {
  /** The size of chunk in which bulk data travels best. */
  int chunkBytes();

  /** Where to write the next chunk for {@code peer}; 0 if there is no room yet. */
  long reserve(int peer, int bytes);

  /** Sends what was reserved. */
  void send(int peer, int bytes);

  /**
   * Where the next chunk from {@code peer} is, of at most {@code bytes}; 0 if it has not come.
   * Unless {@code nextBytes} is 0, another is sure to follow.
   */
  long poll(int peer, int bytes, int nextBytes);

  /** That chunk has been read. */
  void release(int peer);
}
