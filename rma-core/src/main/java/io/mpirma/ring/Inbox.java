package io.mpirma.ring;

import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.BrokenProtocol;
import java.util.concurrent.atomic.AtomicLong;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The receiving end of a lane. Any thread may call it. */
final class Inbox {
  /** Up to here a lane's buffer is made with the ring, so that no poll allocates. */
  private static final int EAGER_BUFFER_BYTES = 1 << 20;

  final AtomicLong lost = new AtomicLong();
  final AtomicLong corrupt = new AtomicLong();
  final AtomicLong maxLag = new AtomicLong();

  private final Lane lane;
  private final LaneLayout layout;
  private final Wire wire;
  private final LaneLock reading = new LaneLock();
  private final LaneLock acknowledging = new LaneLock();

  /** The last sequence that was delivered or counted as lost. Written under {@link #reading}. */
  private final AtomicLong passed = new AtomicLong();

  /**
   * Written before {@link #passed}, so a look without the lock is never at a slot already read. It
   * may be at a later one, but whatever it finds there is read again under the lock.
   */
  private long nextSlot;

  private byte[] buffer;

  /** The bytes of the next message that are in the buffer already. */
  private int readAhead;

  private long acknowledged;

  /** It is the program's own, and leaves the lane whole. */
  private @Nullable StackOverflowError handlersOverflow;

  Inbox(LaneLayout layout, Wire wire) {
    this.layout = layout;
    this.lane = layout.lane();
    this.wire = wire;
    this.nextSlot = layout.slots();
    this.buffer = new byte[Math.min(lane.capacity(), EAGER_BUFFER_BYTES)];
  }

  /**
   * Delivers up to {@code most} of what has arrived, unless another call is doing so. With {@code
   * fresh}, each payload gets an array of its own, and the handler only keeps it.
   */
  @SuppressWarnings("ReferenceEquality") // There may be no stack for a call.
  int drain(Ring.Handler handler, boolean fresh, int most) {
    try {
      return drainUnlessTaken(handler, fresh, most);
    } catch (StackOverflowError e) {
      if (e != handlersOverflow) {
        BrokenProtocol.cause = e;
      }
      throw e;
    }
  }

  private int drainUnlessTaken(Ring.Handler handler, boolean fresh, int most) {
    long next = passed.get() + 1;
    long stamp;
    try {
      stamp = wire.peek(nextSlot);
    } catch (IllegalStateException _) {
      return 0; // Closed since the poll began.
    }
    if ((stamp >= 0 && stamp < next) || !reading.tryTake()) {
      return 0;
    }
    long before = passed.getPlain();
    try {
      return deliver(handler, fresh, Math.min(most, lane.depth()));
    } finally {
      long lag = passed.getPlain() - before;
      if (lag > maxLag.getPlain()) {
        maxLag.set(lag);
      }
      reading.end();
    }
  }

  private int deliver(Ring.Handler handler, boolean fresh, int most) {
    int delivered = 0;
    // Catching up takes at most `depth` skips. The bounds end a poll under a flat-out sender.
    for (int skips = 0; delivered < most && skips <= lane.depth(); ) {
      long next = passed.getPlain() + 1;
      long slot = nextSlot;
      long stamp = wire.stamp(slot);
      if (stamp == next) {
        int length = wire.length(slot);
        byte[] data = length < 0 || length > lane.capacity() ? null : copyOut(slot, length, fresh);
        if (data == null || !wire.isIntact(slot, next, data, length)) {
          corrupt.incrementAndGet();
          break;
        }
        // A second message in one poll means a stream, which more are likely to follow.
        if (delivered % Wire.WARM_SLOTS == 1) {
          wire.warmToRead(layout.after(slot), Wire.WARM_SLOTS, length);
        }
        if (fresh) {
          // Before it counts as delivered, since keeping it may run out of heap.
          handler.onMessage(lane.source(), next, data, length);
        }
        nextSlot = layout.after(slot);
        passed.setRelease(next); // Release: an ack by another thread follows the copy.
        delivered++;
        if (!fresh && !hand(handler, next, data, length)) {
          break;
        }
      } else if (stamp != Wire.TORN && Math.abs(stamp) > next) {
        // Lapped: the sender has begun this stamp, so all up to one lap before it are overwritten.
        long gone = Math.abs(stamp) - lane.depth();
        lost.addAndGet(gone - next + 1);
        nextSlot = layout.slot(gone + 1);
        passed.setRelease(gone);
        skips++;
      } else {
        if (stamp == Wire.TORN) {
          corrupt.incrementAndGet();
        } else if (stamp == -next && !fresh) {
          copyAhead(slot);
        }
        break;
      }
    }
    return delivered;
  }

  /** Returns false if the ring was closed meanwhile, perhaps by the handler. */
  private boolean hand(Ring.Handler handler, long sequence, byte[] data, int length) {
    boolean open;
    reading.pause();
    try {
      handler.onMessage(lane.source(), sequence, data, length);
    } catch (StackOverflowError e) {
      handlersOverflow = e;
      throw e;
    } finally {
      open = reading.resume();
    }
    return open;
  }

  private byte[] copyOut(long slot, int length, boolean fresh) {
    byte[] data = fresh ? new byte[length] : bufferFor(length);
    if (readAhead == 0) {
      wire.read(slot, data, 0, length); // A constant start spares the copy half of its checks.
    } else {
      wire.read(slot, data, fresh ? 0 : readAhead, length);
      readAhead = 0;
    }
    return data;
  }

  private void copyAhead(long slot) {
    int written = wire.written(slot);
    if (written > readAhead) {
      wire.read(slot, bufferFor(wire.length(slot)), readAhead, written);
      readAhead = written;
    }
  }

  private byte[] bufferFor(int length) {
    if (buffer.length < length) {
      buffer = new byte[Math.clamp(2L * buffer.length, length, lane.capacity())];
    }
    return buffer;
  }

  void acknowledge(long sequence) {
    try {
      long received = passed.get();
      if (sequence < 0 || sequence > received) {
        throw new IllegalArgumentException(
            "ack of sequence %s from rank %s, but only %s have been received"
                .formatted(sequence, lane.source(), received));
      }
      if (!acknowledging.take()) {
        throw new IllegalStateException("ack on a closed ring");
      }
      try {
        if (sequence > acknowledged) {
          wire.acknowledge(sequence);
          acknowledged = sequence;
        }
      } finally {
        acknowledging.end();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** How many messages have been delivered or lost. */
  long passed() {
    return passed.get();
  }

  /** Whether the source has closed, and all that it sent has been delivered or lost. */
  boolean isExhausted() {
    if (wire.sourceState() == Wire.OPEN || !reading.tryTake()) {
      return false;
    }
    try {
      return Math.abs(wire.stamp(nextSlot)) <= passed.getPlain();
    } finally {
      reading.end();
    }
  }

  /** Once it is exhausted. */
  void requireFinished(Group group) {
    if (wire.sourceState() == Wire.CLOSED_BY_EXCEPTION) {
      throw group
          .runtime()
          .failure()
          .unfinished(group.trace().inWorld(lane.source()), "its messages on a ring");
    }
  }

  /** Tells the source that no slot will be freed any more, unless {@link #close} has. */
  void announceClose() {
    if (acknowledging.take()) {
      try {
        wire.announceDestination(Wire.CLOSED);
      } finally {
        acknowledging.end();
      }
    }
  }

  /**
   * Waits for a copy or an ack, but not for a handler, and tells the source that no slot will be
   * freed any more. No later call touches the window.
   */
  void close(long state) {
    reading.close();
    acknowledging.close();
    wire.announceDestination(state);
  }
}
