package io.mpirma.ring;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.job.Progress;
import io.mpirma.internal.job.Resource;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;

/** The sending end of a lane. Any thread may call it. */
final class Outbox {
  final Lane lane;
  final AtomicLong waits = new AtomicLong();
  final AtomicLong waitNanos = new AtomicLong();

  private final Wire wire;
  private final Resource ring;
  private final Turn turn = new Turn();

  // Guarded by the turn.
  private long sent;
  private long lastPermitted;

  Outbox(Lane lane, boolean safe, Wire wire, Resource ring) {
    this.lane = lane;
    this.wire = wire;
    this.ring = ring;
    this.lastPermitted = safe ? lane.depth() : Long.MAX_VALUE;
  }

  /** Returns the sequence, or 0 if the next slot is not yet acknowledged. */
  long trySend(Object payload, int offset, int length) {
    turn.take();
    try {
      // The receipt's cache line is the receiver's to write, so it is read only when needed.
      if (sent == lastPermitted) {
        lastPermitted = Math.max(lastPermitted, wire.acknowledged() + lane.depth());
        if (sent == lastPermitted) {
          // Read again: an acknowledgement that came before the close must still count.
          if (wire.isDestinationClosed() && wire.acknowledged() + lane.depth() == sent) {
            throw new IllegalStateException(blocked("that rank closed the ring"));
          }
          return 0;
        }
      }
      wire.write(sent + 1, payload, offset, length);
      return ++sent;
    } finally {
      turn.end();
    }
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
        if (ring.isClosed()) {
          throw new IllegalStateException(blocked("this rank closed the ring"));
        }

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
      if (limitNanos > 0) {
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
    return "rank %d's send to rank %d has not been made: all %d slots are unacknowledged, and %s"
        .formatted(lane.source(), lane.destination(), lane.depth(), event);
  }
}
