package io.mpirma.async;

import io.mpirma.internal.ffi.InFlight;
import java.util.function.IntPredicate;

/** The sends that MPI has been given. */
final class Outgoing {
  final InFlight flights = new InFlight();

  /** Messages handed to MPI. */
  long started;

  /** Sends of requests that MPI has not completed. */
  int requests;

  private final long comm;
  private final Meter meter;

  /** Whether a rank has thrown messages away, so that a send to it was not really received. */
  private IntPredicate discardedBy = _ -> false;

  Outgoing(long comm, Meter meter) {
    this.comm = comm;
    this.meter = meter;
  }

  void start(Send send) {
    try {
      flights.send(
          send.data.address(), send.data.bytes(), send.rank, send.tag, comm, () -> sent(send));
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
