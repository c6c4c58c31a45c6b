package io.mpirma.ring;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.job.Progress;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** The sending end of a lane. Any thread may call it. */
final class Outbox {
  final Lane lane;
  final AtomicLong waits = new AtomicLong();
  final AtomicLong waitNanos = new AtomicLong();

  private final Layout layout;
  private final Wire wire;
  private final Turn turn = new Turn();

  // Guarded by the turn.
  private long sent;
  private long nextSlot;
  private long lastPermitted;
  private long lastPrepared;
  private boolean full;

  /** Whether sends run ahead of their acknowledgements. */
  private boolean streaming;

  Outbox(Layout layout, boolean safe, Wire wire) {
    this.layout = layout;
    this.lane = layout.lane();
    this.wire = wire;
    this.nextSlot = layout.slots();
    this.lastPermitted = safe ? lane.depth() : Long.MAX_VALUE;
  }

  /** Returns the sequence, or 0 if the next slot is not yet acknowledged. */
  long trySend(Object payload, int offset, int length) {
    if (!turn.take()) {
      String event = "this rank closed the ring";
      throw new IllegalStateException(full ? blocked(event) : notMade(event));
    }
    try {
      if (sent == lastPrepared && !prepare(length)) {
        return 0;
      }
      wire.write(nextSlot, sent + 1, payload, offset, length);
      nextSlot = layout.after(nextSlot);
      return ++sent;
    } finally {
      turn.end();
    }
  }

  /** Readies the next slots for messages of {@code length}. Returns false if none is free. */
  private boolean prepare(int length) {
    // The receipt's cache line is the receiver's to write, so it is read only when needed.
    if (sent == lastPermitted) {
      readReceipt();
    }
    // Between single messages, warming would take away the slot that the receiver looks at next.
    if (streaming && !full) {
      lastPrepared = Math.min(lastPermitted, sent + Wire.WARM_SLOTS);
      wire.warmToWrite(nextSlot, (int) (lastPrepared - sent), length);
    } else {
      lastPrepared = lastPermitted;
    }
    return !full;
  }

  private void readReceipt() {
    long acknowledged = wire.acknowledged();
    // A sender that filled the lane is streaming, even if one ack has now emptied it.
    streaming = full || acknowledged < sent;
    lastPermitted = Math.max(lastPermitted, acknowledged + lane.depth());
    full = sent == lastPermitted;
    // Read again: an acknowledgement that came before the close must still count.
    if (full && wire.isDestinationClosed() && wire.acknowledged() + lane.depth() == sent) {
      throw new IllegalStateException(blocked("that rank closed the ring"));
    }
  }

  /** Waits for a send that is writing. Every later one fails before it touches the window. */
  void close() {
    turn.close();
  }

  long send(Object payload, int offset, int length, long limitNanos) {
    long sequence = trySend(payload, offset, length);
    return sequence != 0 ? sequence : sendBlocked(payload, offset, length, limitNanos);
  }

  private long sendBlocked(Object payload, int offset, int length, long limitNanos) {
    long start = System.nanoTime();
    long waited = 0;
    Progress.refuseOnOwnThread("a send on a full lane");
    boolean warned = limitNanos != Long.MAX_VALUE;
    try {
      while (true) {
        checkWorthWaiting(waited >= limitNanos);
        Backoff.pause(waited);
        waited = System.nanoTime() - start;
        long sequence = trySend(payload, offset, length);
        if (sequence != 0) {
          return sequence;
        }

        if (!warned && waited > Patience.WARN_NANOS) {
          warned = true;
          Patience.warn(blocked("10 s have passed; it goes on waiting for an ack"));
        }
      }
    } finally {
      if (waited > 0) {
        waits.incrementAndGet();
        waitNanos.addAndGet(waited);
      }
    }
  }

  private void checkWorthWaiting(boolean timedOut) {
    if (Thread.currentThread().isInterrupted()) {
      throw Failure.OTHER.of(blocked("the thread was interrupted"), new InterruptedException());
    }
    if (timedOut) {
      throw Failure.OTHER.of(blocked("the timeout passed"), new TimeoutException());
    }
  }

  private String blocked(String event) {
    return notMade("all " + lane.depth() + " slots are unacknowledged, and " + event);
  }

  private String notMade(String reason) {
    return "rank %d's send to rank %d has not been made: %s"
        .formatted(lane.source(), lane.destination(), reason);
  }
}
