package io.mpirma.ring;

import io.mpirma.RmaException;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** The sending end of a lane. Any thread may call it. */
final class Outbox {
  final Lane lane;
  final AtomicLong waits = new AtomicLong();
  final AtomicLong waitNanos = new AtomicLong();

  private final LaneLayout layout;
  private final Wire wire;
  private final MpiRuntime runtime;
  private final int peerInWorld;
  private final LaneLock lock = new LaneLock();

  // Made once, so that a send that waits allocates nothing.
  private final BooleanSupplier mayGoOn;
  private final Awaited ack;

  // Guarded by the lock.
  private long sent;
  private long nextSlot;
  private long lastPermitted;
  private long lastPrepared;
  private boolean full;

  /** Whether sends run ahead of their acknowledgements. */
  private boolean streaming;

  @SuppressWarnings("methodref.receiver.bound") // Neither is called before the first send.
  Outbox(LaneLayout layout, boolean safe, Wire wire, Group group) {
    this.runtime = group.runtime();
    this.peerInWorld = group.trace().inWorld(layout.lane().destination());
    this.mayGoOn = this::mayGoOn;
    this.ack =
        new Awaited(
            group.rank(),
            () -> "for an ack from rank " + layout.lane().destination(),
            () ->
                " (its send has not been made: all "
                    + layout.lane().depth()
                    + " slots are unacknowledged)",
            () -> group.trace().inWorld(layout.lane().destination()));
    this.layout = layout;
    this.lane = layout.lane();
    this.wire = wire;
    this.nextSlot = layout.slots();
    this.lastPermitted = safe ? lane.depth() : Long.MAX_VALUE;
  }

  /** Returns the sequence, or 0 if the next slot is not yet acknowledged. */
  long trySend(Object payload, int offset, int length) {
    try {
      if (!lock.take()) {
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
        lock.end();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Readies the next slots for messages of {@code length}. Returns false if none is free. */
  private boolean prepare(int length) {
    // Reading the acknowledgement takes a cache line from the receiver, or a round trip.
    if (sent == lastPermitted) {
      readAcknowledged();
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

  private void readAcknowledged() {
    long acknowledged = wire.acknowledged();
    // A sender that filled the lane is streaming, even if one ack has now emptied it.
    streaming = full || acknowledged < sent;
    lastPermitted = Math.max(lastPermitted, acknowledged + lane.depth());
    full = sent == lastPermitted;
    // Read again: an acknowledgement that came before the close must still count.
    if (full
        && wire.destinationState() != Wire.OPEN
        && wire.acknowledged() + lane.depth() == sent) {
      throw wire.destinationState() == Wire.CLOSED
          ? new IllegalStateException(blocked("that rank closed the ring"))
          : runtime.failure().unfinished(peerInWorld, "its end of a ring");
    }
  }

  /** Waits for a send that is writing. Every later one fails before it touches the window. */
  void close() {
    lock.close();
  }

  /** Once it is closed. */
  long sent() {
    return sent;
  }

  /** Tells the destination that nothing more is coming. The window must still be open. */
  void announceClose(long state) {
    wire.announceSource(state);
  }

  long send(Object payload, int offset, int length, long limitNanos) {
    long sequence = trySend(payload, offset, length);
    return sequence != 0 ? sequence : sendBlocked(payload, offset, length, limitNanos);
  }

  private long sendBlocked(Object payload, int offset, int length, long limitNanos) {
    runtime.progress().requireOutsidePass("a send on a full lane");
    long start = System.nanoTime();
    long waited = 0;
    try {
      long sequence = 0;
      while (sequence == 0) { // Another thread may take the slot first.
        if (Thread.currentThread().isInterrupted()) {
          throw new RmaException(blocked("the thread was interrupted"), new InterruptedException());
        }
        if (waited >= limitNanos) {
          throw new RmaException(blocked("the timeout passed"), new TimeoutException());
        }
        long left = limitNanos == Waiter.FOR_EVER ? limitNanos : limitNanos - waited;
        runtime.waiter().await(mayGoOn, left, ack);
        waited = System.nanoTime() - start;
        sequence = trySend(payload, offset, length);
      }
      return sequence;
    } finally {
      if (waited > 0) {
        waits.incrementAndGet();
        waitNanos.addAndGet(waited);
      }
    }
  }

  /** Whether a waiting send should look again: a slot is free, or it has to fail. */
  private boolean mayGoOn() {
    try {
      if (Thread.currentThread().isInterrupted() || !lock.take()) {
        return true;
      }
      try {
        if (sent == lastPermitted) {
          readAcknowledged();
        }
        return sent < lastPermitted;
      } finally {
        lock.end();
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private String blocked(String event) {
    return notMade("all " + lane.depth() + " slots are unacknowledged, and " + event);
  }

  private String notMade(String reason) {
    return "rank %s's send to rank %s has not been made: %s"
        .formatted(lane.source(), lane.destination(), reason);
  }
}
