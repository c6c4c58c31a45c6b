package io.mpirma.internal.channel;

/** Memory of a caller, which any thread may also write until its request ends. */
public interface ReceiveBuffer extends SendBuffer {
  /** Does nothing once the memory has been freed. */
  void write(long from, long offset, long bytes);

  /** Throws if the memory has been freed, and so what was written is lost. */
  void requireAlive();

  /** After the last write: waits for all of them, and throws as {@link #requireAlive} does. */
  default void complete() {
    requireAlive();
  }
}
