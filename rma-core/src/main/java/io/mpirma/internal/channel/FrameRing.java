package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.invoke.VarHandle;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One end of a ring of frames in memory, with one writer and one reader. Its free room is the
 * writer's credit.
 *
 * <pre>
 * control  0 bytes consumed   128 salt   136 whether a reader has mapped it
 * frame    0 stamp   8 header   16 bytes ...; padded to whole cache lines
 * </pre>
 *
 * A stamp is the frame's place in the stream, mixed with a random salt. So neither an old stamp nor
 * old data passes for one, and nothing has to be cleared.
 */
final class FrameRing {
  static final int CONTROL_BYTES = 256;

  private static final VarHandle LONGS = JAVA_LONG.varHandle();
  private static final int SALT = 128;
  private static final int HAS_READER = 136;
  private static final int DATA = Long.BYTES + Frame.HEADER;
  private static final int LINE = 64;

  final long control;

  private final long start;
  private final int capacity;
  private final long salt;

  private long position;

  /** For the writer: as last seen, since looking costs a cache miss. */
  private long limit;

  /** {@code capacity} is a power of two. */
  private FrameRing(long control, int capacity) {
    this.control = control;
    this.start = control + CONTROL_BYTES;
    this.capacity = capacity;
    this.salt = ALL.get(JAVA_LONG, control + SALT);
    this.limit = capacity;
  }

  static FrameRing writer(long memory, int capacity) {
    ALL.set(JAVA_LONG, memory, 0);
    ALL.set(JAVA_LONG, memory + SALT, ThreadLocalRandom.current().nextLong() | Long.MIN_VALUE);
    VarHandle.releaseFence(); // Before the reader is told of it.
    return new FrameRing(memory, capacity);
  }

  static FrameRing reader(long memory, int capacity) {
    LONGS.setOpaque(ALL, memory + HAS_READER, 1L);
    return new FrameRing(memory, capacity);
  }

  boolean hasReader() {
    return (long) LONGS.getOpaque(ALL, control + HAS_READER) != 0;
  }

  /** So that four fit at once. */
  static int largestFrame(int capacity) {
    return capacity / 4 - LINE;
  }

  long reserve(int bytes) {
    int size = padded(bytes);
    int toEnd = capacity - offset();
    long end = position + size + (size > toEnd ? toEnd : 0);
    if (end > limit) {
      limit = (long) LONGS.getAcquire(ALL, control) + capacity; // Before the room is rewritten.
      if (end > limit) {
        return 0;
      }
    }
    if (size > toEnd) {
      send(Frame.PADDING, toEnd - DATA);
    }
    long frame = start + offset() + DATA;
    // The last line first. While a store waited for it, a poll would take the first one back.
    ALL.set(JAVA_BYTE, frame + bytes - 1, (byte) 0);
    return frame;
  }

  void send(int word, int bytes) {
    long at = start + offset();
    Frame.label(at + DATA, word, bytes);
    // Release: the reader sees the frame, and all that this rank did before.
    LONGS.setRelease(ALL, at, position ^ salt);
    position += padded(bytes);
  }

  long peek() {
    long at = start + offset();
    if ((long) LONGS.getAcquire(ALL, at) != (position ^ salt)) { // Pairs with the release in send.
      return 0;
    } else if (Frame.word(at + DATA) == Frame.PADDING) {
      release();
      return peek();
    }
    return at + DATA;
  }

  void release() {
    position += padded(Frame.bytes(start + offset() + DATA));
    LONGS.setRelease(ALL, control, position); // Release: after the frame has been read.
  }

  private int offset() {
    return (int) position & (capacity - 1);
  }

  private static int padded(int bytes) {
    return (DATA + bytes + LINE - 1) & -LINE;
  }
}
