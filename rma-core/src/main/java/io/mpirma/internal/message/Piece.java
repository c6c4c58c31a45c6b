package io.mpirma.internal.message;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.channel.Frame;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Part of a message at its target, for as long as the handler runs. This class owns the layout of
 * its frame.
 *
 * <pre>
 * word   endpoint &lt;&lt; 8 | kind &lt;&lt; 2 | flow
 * frame  0 offset   8 total   16 bytes   20 number   24 the message's words   then data
 * </pre>
 */
public final class Piece {
  private static final List<Flow> FLOWS = List.of(Flow.values());
  private static final int TOTAL = 8;
  private static final int BYTES = 16;
  private static final int NUMBER = 20;
  private static final int WORDS = 24;

  public int peer;
  public int kind;
  public Flow flow = Flow.ONE_WAY;

  int number;

  // Where it lies in its message, and the length of that.
  public long offset;
  public int bytes;
  public long total;

  // Addresses: of the data that came, and of the room for the data that goes back.
  public long in;
  public long out;

  @Nullable String refusal;
  private long frame;

  Piece() {}

  static int headerBytes(OutgoingMessage message) {
    return WORDS + message.words.length * Long.BYTES;
  }

  /** Writes the header of a message's next piece, and returns the frame's word. */
  @SuppressWarnings("EnumOrdinal") // The number lives for one frame between ranks of one job.
  static int label(long frame, int endpoint, OutgoingMessage message, int bytes) {
    ALL.set(JAVA_LONG_UNALIGNED, frame, message.sent);
    ALL.set(JAVA_LONG_UNALIGNED, frame + TOTAL, message.bytes);
    ALL.set(JAVA_INT_UNALIGNED, frame + BYTES, bytes);
    ALL.set(JAVA_INT_UNALIGNED, frame + NUMBER, message.number);
    for (int i = 0; i < message.words.length; i++) {
      ALL.set(JAVA_LONG_UNALIGNED, frame + WORDS + (long) i * Long.BYTES, message.words[i]);
    }
    return endpoint << 8 | message.kind << 2 | message.flow.ordinal();
  }

  /** Becomes the piece in a frame, and returns its endpoint. */
  int parse(int from, long at) {
    int word = Frame.word(at);
    frame = at;
    peer = from;
    kind = word >> 2 & 63;
    flow = FLOWS.get(word & 3);
    offset = ALL.get(JAVA_LONG_UNALIGNED, at);
    total = ALL.get(JAVA_LONG_UNALIGNED, at + TOTAL);
    bytes = ALL.get(JAVA_INT_UNALIGNED, at + BYTES);
    number = ALL.get(JAVA_INT_UNALIGNED, at + NUMBER);
    in = at + Frame.bytes(at) - bytes;
    refusal = null;
    return word >> 8;
  }

  public long word(int index) {
    return ALL.get(JAVA_LONG_UNALIGNED, frame + WORDS + (long) index * Long.BYTES);
  }

  public boolean isLast() {
    return offset + bytes == total;
  }

  /** Makes the reply an error, which the sender's call throws. */
  public void refuse(String why) {
    refusal = why;
  }
}
