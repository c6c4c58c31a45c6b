package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.Memory;
import java.util.function.Consumer;

/**
 * The memory of messages that have no receive yet, and whether more may come. Past a first limit
 * the channel is left unread, which holds the senders back; but not by a rank that waits, since the
 * message that it needs may be behind the others.
 */
final class Backlog {
  private static final long BUSY_LIMIT_BYTES = 64 << 20;
  private static final long HARD_LIMIT_BYTES = 4L << 30;

  /** What a message costs beside its bytes. */
  private static final int OVERHEAD_BYTES = 256;

  /** A program may also wait where we cannot see it, as in {@code allOf}. It then takes nothing. */
  private static final long STILL_NANOS = 3_000_000_000L;

  private final int rank;
  private final Consumer<Arrival> tellSender;
  private long bytes;
  private long taken;

  // When `taken` was last seen to change, and to what.
  private long lastTaken;
  private long lastMoved = System.nanoTime();

  /**
   * Without {@code tellSender}, a rank that overflows in a barrier and its sender would both wait
   * on.
   */
  Backlog(int rank, Consumer<Arrival> tellSender) {
    this.tellSender = tellSender;
    this.rank = rank;
  }

  void count(int messages) {
    bytes += (long) messages * OVERHEAD_BYTES;
    taken += messages < 0 ? 1 : 0;
  }

  /** Gives it memory of its own. */
  void allocate(Arrival message) {
    if (bytes + message.bytes > HARD_LIMIT_BYTES) {
      tellSender.accept(message);
      throw overflow(rank, message.source, message.tag);
    }
    message.address = Memory.allocate(message.bytes);
    message.ownsMemory = true;
    bytes += message.bytes;
  }

  static RmaException overflow(int rank, int source, long tag) {
    return new RmaException(
        "rank %d holds its limit of %d GiB of messages that it has not received, the last from rank %d with tag %d; receive them earlier"
            .formatted(rank, HARD_LIMIT_BYTES >> 30, source, tag));
  }

  void free(Arrival message) {
    if (message.ownsMemory) {
      message.ownsMemory = false;
      Memory.free(message.address);
      bytes -= message.bytes;
    }
  }

  boolean hasRoom() {
    return bytes < BUSY_LIMIT_BYTES;
  }

  /** Whether nothing has been taken for so long that the program may be waiting unseen. */
  boolean isStill(long now, boolean blocksSender) {
    if (taken != lastTaken || !blocksSender) {
      lastTaken = taken;
      lastMoved = now;
    }
    return now - lastMoved > STILL_NANOS && bytes < HARD_LIMIT_BYTES / 4;
  }
}
