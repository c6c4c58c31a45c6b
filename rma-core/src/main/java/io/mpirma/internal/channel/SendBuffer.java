package io.mpirma.internal.channel;

/** What a send reads, until it ends. */
public interface SendBuffer {
  long bytes();

  /** Its address if it can neither move nor be freed, so that MPI may have it; else 0. */
  long fixedAddress();

  void read(long offset, long to, long bytes);

  /** With {@code reusable} false, MPI may still use the memory, which then leaks. */
  void end(boolean reusable);
}
