package io.mpirma.internal.channel;

/**
 * Carries {@link Frame}s to any rank, each pair's in order, with a bound on what is under way. It
 * is all that a {@link Channel} needs of MPI. No call waits.
 */
public interface Transport {
  int LARGEST_FRAME = 256 * 1024 + 64;
  int NOBODY = -1;

  /** Room for the next frame to {@code peer}, after a header; 0 if there is no credit yet. */
  long reserve(int peer, int bytes);

  /** Sends what was last reserved. */
  void send(int peer, int word, int bytes);

  /** The next frame from {@code peer}, until it is released; 0 if none has come. */
  long peek(int peer);

  /** A peer that has one, or {@link #NOBODY}. */
  int next();

  void release(int peer);

  /** Sends a block from where it lies, to be met by {@link #receiveInPlace} in the same order. */
  void sendInPlace(int peer, long address, long bytes, Runnable then);

  void receiveInPlace(int peer, long address, long bytes, Runnable then);

  /** Advances what is under way. Returns whether nothing needs this rank's help any more. */
  boolean flush();

  /** Lets MPI work, for the sake of others. */
  void serve();

  /** Once every frame has been received. */
  void free();
}
