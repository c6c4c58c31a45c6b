package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.mpirma.internal.channel.Frame;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The engine's frames. A short message is one whose word is its tag. Every other has two longs,
 * except a piece and the two that end a message. The pieces of two messages never mix.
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

  /** As {@link #OFFER}, from memory whose reading may fail. */
  static final int OFFER_FROM_DEVICE = -7;

  /** In the place of a message's remaining pieces: the text of its sender's error. */
  static final int END_OF_PIECES = -8;

  /**
   * For the oldest message from a device that goes in blocks: that text, or nothing if all is well.
   * Blocks and frames overtake each other, so the receiver has to hear of a success too.
   */
  static final int END_OF_BLOCKS = -9;

  /** An error's text is cut to this, which fits any frame. */
  static final int LONGEST_ERROR = 1024;

  private Frames() {}

  /** The credit that a message takes: about the memory that it needs until it has a receive. */
  static long cost(int bytes) {
    return 256L + (bytes <= LARGEST_EAGER ? bytes : 0);
  }

  /** What a frame that ends a message says; null for a success. */
  static @Nullable String error(long frame) {
    int bytes = Frame.bytes(frame);
    return bytes == 0 ? null : new String(ALL.asSlice(frame, bytes).toArray(JAVA_BYTE), UTF_8);
  }

  static long first(long frame) {
    return ALL.get(JAVA_LONG_UNALIGNED, frame);
  }

  static long second(long frame) {
    return ALL.get(JAVA_LONG_UNALIGNED, frame + Long.BYTES);
  }
}
