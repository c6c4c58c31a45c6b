package io.mpirma.internal.trace;

/** Something that has begun, and is recorded when it ends. */
public interface Span {
  /** In place of a peer. */
  int NO_PEER = -1;

  /** What begins while nothing records. */
  Span NONE = (_, _, _) -> {};

  /** {@code what} becomes text only if it is recorded. */
  void end(Object what, int peer, long bytes);

  default boolean isRecorded() {
    return !equals(NONE);
  }
}
