package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

/**
 * A frame is known by the address of its bytes. Before them lie their number, and a word whose
 * meaning is its user's.
 */
public final class Frame {
  public static final int HEADER = 8;

  /** The words below this are the channel's own. */
  static final int LEAST_WORD = Integer.MIN_VALUE + 3;

  /** It names a ring, which its receiver is to map if it can. */
  static final int OFFER = LEAST_WORD - 3;

  /** Later frames of this pair come through that ring. */
  static final int SWITCH = LEAST_WORD - 1;

  /** It only fills a ring to its end. */
  static final int PADDING = LEAST_WORD - 2;

  private Frame() {}

  public static int bytes(long frame) {
    return ALL.get(JAVA_INT_UNALIGNED, frame - HEADER);
  }

  public static int word(long frame) {
    return ALL.get(JAVA_INT_UNALIGNED, frame - Integer.BYTES);
  }

  public static void label(long frame, int word, int bytes) {
    ALL.set(JAVA_LONG_UNALIGNED, frame - HEADER, (long) word << Integer.SIZE | bytes);
  }
}
