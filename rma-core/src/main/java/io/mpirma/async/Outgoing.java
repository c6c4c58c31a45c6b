package io.mpirma.async;

import io.mpirma.internal.ffi.InFlight;
import io.mpirma.internal.quirk.EagerSends;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.IntPredicate;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Sends, in the order of submission for each rank, and no faster than that rank takes them. After
 * every so many messages comes a marker, a synchronous send that {@link Allowances} receives when
 * it has room, and only a few markers may be unreceived. Open MPI loses the order of more than
 * 65,536 outstanding messages, and every MPI slows down with them.
 */
final class Outgoing {
  static final int MARKER_BYTES = 1;

  private static final int MESSAGES_PER_MARKER = 128;
  private static final int BYTES_PER_MARKER = 1 << 20;
  private static final int MOST_MARKERS = 4;

  final InFlight flights = new InFlight();

  /** Messages handed to MPI. */
  long started;

  /** Sends of requests that MPI has been given and has not completed. */
  int requests;

  private final long comm;
  private final int controlTag;
  private final long scratch;
  private final Meter meter;
  private final @Nullable Destination[] destinations;

  /** Whether a rank has thrown messages away, so that a send to it was not really received. */
  private IntPredicate discardedBy = _ -> false;

  /** The state of the way to one rank. */
  private static final class Destination {
    final Queue<Send> backlog = new ArrayDeque<>();
    int markers;

    // Since the last marker.
    int messages;
    long bytes;
  }

  /** A marker's one byte, which nobody reads, is the first at {@code scratch}. */
  Outgoing(long comm, int ranks, int controlTag, long scratch, Meter meter) {
    this.comm = comm;
    this.controlTag = controlTag;
    this.scratch = scratch;
    this.meter = meter;
    this.destinations = new @Nullable Destination[ranks];
  }

  void add(Send send) {
    Destination to = destinations[send.rank];
    if (to == null) {
      to = new Destination();
      destinations[send.rank] = to;
    }
    to.backlog.add(send);

    release(to);
  }

  private void release(Destination to) {
    for (Send send; to.markers < MOST_MARKERS && (send = to.backlog.poll()) != null; ) {

      start(send);
      to.bytes += Allowances.heldBytes(send.data.bytes());
      if (++to.messages == MESSAGES_PER_MARKER || to.bytes >= BYTES_PER_MARKER) {
        mark(to, send.rank);
      }
    }
  }

  private void mark(Destination to, int rank) {
    to.messages = 0;
    to.bytes = 0;
    to.markers++;
    Runnable received =
        () -> {
          to.markers--;
          release(to);
        };
    flights.send(scratch, MARKER_BYTES, rank, controlTag, comm, true, received);
    started++;
  }

  private void start(Send send) {
    try {
      flights.send(
          send.data.address(),
          send.data.bytes(),
          send.rank,
          send.tag,
          comm,
          EagerSends.mustBeSynchronous(send.data.bytes()),
          () -> sent(send));
      started++;
      requests++;
    } catch (RuntimeException e) {
      send.fail(e, true);
    }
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
