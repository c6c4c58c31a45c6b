package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

/**
 * The engine's frames. A short message is one whose word is its tag. Every other has two longs,
 * except a piece. The pieces of two messages never mix.
 */
final class Frames {
  /** Up to this a message goes without waiting for its receive. No common MPI's limit is higher. */
  static final int LARGEST_EAGER = 64 * 1024;

  /** A tag and a size: an eager message follows in pieces. */
  static final int BEGIN = -1;

  /** The next bytes of that message, or else of the oldest offer that was accepted. */
  static final int PIECE = -2;

  /**
   * A tag, and a size: a long message stays at its sender. Offers are numbered from 0 for each
   * pair.
   */
  static final int OFFER = -3;

  /** The same, from memory that MPI may be given. */
  static final int OFFER_IN_PLACE = -4;

  /** An offer's number, and the size of its {@link BlockStreams blocks}, or 0 for pieces. */
  static final int ACCEPT = -5;

  /** So much more credit for the reader's messages. */
  static final int CREDIT = -6;

  private Frames() {}

  /** The credit that a message takes: about the memory that it needs until it has a receive. */
  static long cost(int bytes) {
    return 256L + (bytes <= LARGEST_EAGER ? bytes : 0);
  }

  static long first(long frame) {
    return ALL.get(JAVA_LONG_UNALIGNED, frame);
  }

  static long second(long frame) {
    return ALL.get(JAVA_LONG_UNALIGNED, frame + Long.BYTES);
  }
}
