package io.mpirma.async;

import io.mpirma.internal.ffi.InFlight;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.IntPredicate;

/**
 * Sends, in the order of submission. MPI is given a few at a time, because Open MPI retries every
 * send that found its buffers full on every poll.
 */
final class Outgoing {
  private static final int AT_A_TIME = 64;

  /** Sends that stay this long may wait for receives that only a later send brings about. */
  private static final long STALL_NANOS = 500_000;

  final InFlight flights = new InFlight();

  /** Messages handed to MPI. */
  long started;

  /** Sends of requests that MPI has not completed. */
  int requests;

  private final long comm;
  private final Meter meter;

  /** Whether a rank has thrown messages away, so that a send to it was not really received. */
  private IntPredicate discardedBy = _ -> false;

  private final Queue<Send> backlog = new ArrayDeque<>();
  private int mostInFlight = AT_A_TIME;
  private long lastStart;

  Outgoing(long comm, Meter meter) {
    this.comm = comm;
    this.meter = meter;
  }

  void add(Send send) {
    backlog.add(send);
  }

  boolean hasBacklog() {
    return !backlog.isEmpty();
  }

  /** Starts and completes what it can. Returns whether it did any, or soon will. */
  boolean advance() {
    boolean busy = !backlog.isEmpty();
    if (busy) {
      long now = System.nanoTime();
      int room = flights.size() + AT_A_TIME;
      mostInFlight = now - lastStart > STALL_NANOS ? room : Math.min(mostInFlight, room);
      for (Send send; flights.size() < mostInFlight && (send = backlog.poll()) != null; ) {
        lastStart = now;
        start(send);
      }
    }
    return flights.test() || busy;
  }

  private void start(Send send) {
    try {
      flights.send(
          send.data.address(), send.data.bytes(), send.rank, send.tag, comm, () -> sent(send));
      send.started = true;
      started++;
      requests++;
    } catch (RuntimeException e) {
      send.fail(e, true);
    }
  }

  /** An empty message that belongs to no request. */
  void signal(int rank, int tag) {
    flights.send(0, 0, rank, tag, comm, () -> {});
    started++;
  }

  void failSendsTo(IntPredicate ranks) {
    discardedBy = ranks;
  }

  private void sent(Send send) {
    requests--;
    if (discardedBy.test(send.rank)) {
      send.fail(
          new IllegalStateException(
              "the engine closed before rank %d received the send with tag %d"
                  .formatted(send.rank, send.tag)),
          true);
    } else {
      meter.sent(send.rank, send.data.bytes());
      send.succeed(null);
    }
  }
}
