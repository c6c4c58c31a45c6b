package io.mpirma.internal.channel;

import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Requests;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Native memory for frames that MPI carries, kept for reuse in sizes that double. */
final class MessagePool {
  private static final int SMALLEST_SHIFT = 7;

  /** Beside its power of two, each has room for a user's header. */
  private static final int SPARE = 64;

  private static final int FLAG = 8;
  private static final int FRAME = 32;
  private static final long MOST_KEPT_BYTES = 8 << 20;

  /** A frame, and its request. */
  static final class Message {
    final long request;
    final long frame;
    boolean pending;

    private final int shift;
    private @Nullable Message next;

    private Message(int shift) {
      this.shift = shift;
      this.request = Memory.allocate(FRAME + SPARE + (1L << shift));
      this.frame = request + FRAME;
    }

    boolean hasEnded() {
      pending = pending && !Requests.test(request, request + FLAG);
      return !pending;
    }
  }

  /** For each size a stack, whose top is likely to be in the cache. */
  private final @Nullable Message[] kept = new @Nullable Message[Integer.SIZE];

  private long keptBytes;

  Message take(int bytes) {
    int shift =
        Math.max(
            SMALLEST_SHIFT,
            Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(0, bytes - SPARE - 1)));
    Message message = kept[shift];
    if (message == null) {
      return new Message(shift);
    }
    kept[shift] = message.next;
    keptBytes -= 1L << shift;
    return message;
  }

  void give(Message message) {
    if (keptBytes >= MOST_KEPT_BYTES) {
      Memory.free(message.request);
    } else {
      message.next = kept[message.shift];
      kept[message.shift] = message;
      keptBytes += 1L << message.shift;
    }
  }

  void free() {
    for (Message first : kept) {
      for (Message message = first; message != null; message = message.next) {
        Memory.free(message.request);
      }
    }
  }
}
