package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Sends, in the order of submission for each rank, as fast as the channel has credit. */
final class Outgoing {
  /** For each rank in a pass, so that a long message does not starve the rest. */
  private static final int MOST_BYTES = 512 * 1024;

  private final Channel channel;
  private final Meter meter;
  private final @Nullable Destination[] destinations;

  /** Those that have something to send. */
  private final Queue<Destination> active = new ArrayDeque<>();

  /** Those that have not accepted an offer. */
  private final Set<Destination> offeredTo = new HashSet<>();

  private int offers;

  private record Control(int word, long first, long second) {}

  /** The state of the way to one rank. */
  private static final class Destination {
    final int rank;
    final Queue<Send> sends = new ArrayDeque<>();

    /**
     * They pass the sends, or two ranks would send each other long messages one after the other.
     */
    final Queue<Control> controls = new ArrayDeque<>(2);

    final Map<Long, Send> offered = new HashMap<>();
    long nextOffer;
    boolean active;
    boolean toldFull;

    Destination(int rank) {
      this.rank = rank;
    }
  }

  Outgoing(Channel channel, int ranks, Meter meter) {
    this.channel = channel;
    this.meter = meter;
    this.destinations = new @Nullable Destination[ranks];
  }

  private Destination to(int rank) {
    Destination to = destinations[rank];
    if (to == null) {
      to = new Destination(rank);
      destinations[rank] = to;
    }
    return to;
  }

  private boolean fitsOneFrame(Send send) {
    return send.bytes <= Frames.LARGEST_EAGER && send.bytes <= channel.largestFrame(send.rank);
  }

  /** On the submitting thread, straight from its memory. Returns false if it has to queue. */
  boolean sendAtOnce(Send send, MemorySegment from) {
    long frame =
        fitsOneFrame(send) && to(send.rank).sends.isEmpty()
            ? channel.reserve(send.rank, send.bytes)
            : 0;
    if (frame != 0) {
      MemorySegment.copy(from, 0, ALL, frame, send.bytes);
      channel.send(send.rank, send.tag, send.bytes);
      sent(send);
    }
    return frame != 0;
  }

  void add(Send send) {
    Destination to = to(send.rank);
    to.sends.add(send);
    activate(to);
  }

  void accept(int source, long offer, boolean inPlace) {
    Destination to = to(source);
    to.controls.add(new Control(Frames.ACCEPT, offer, inPlace ? 1 : 0));
    activate(to);
  }

  /** A rank has accepted an offer. */
  void accepted(int rank, long offer, boolean inPlace) {
    Destination to = to(rank);
    Send send = Invariant.present(to.offered.remove(offer));
    offers--;
    to.toldFull = false;
    if (to.offered.isEmpty()) {
      offeredTo.remove(to);
    }
    if (inPlace) {
      channel
          .transport()
          .sendInPlace(rank, send.data().fixedAddress(), send.bytes, () -> sent(send));
    } else {
      send.written = 0;
      to.sends.add(send);
      list(to);
    }
  }

  /** A submitter waits for room, which only an accepted offer may make. */
  void tellFull() {
    for (Destination to : offeredTo) {
      if (!to.toldFull) {
        to.toldFull = true;
        to.controls.add(new Control(Frames.FULL, 0, 0));
        list(to);
      }
    }
  }

  private void activate(Destination to) {
    if (!to.active) {
      advance(to);
      if (!to.sends.isEmpty() || !to.controls.isEmpty()) {
        list(to);
      }
    }
  }

  private void list(Destination to) {
    if (!to.active) {
      to.active = true;
      active.add(to);
    }
  }

  /** Returns whether it sent anything. */
  boolean advance() {
    boolean moved = false;
    for (int i = active.size(); i > 0; i--) {
      Destination to = active.remove();
      moved |= advance(to);
      to.active = !to.sends.isEmpty() || !to.controls.isEmpty();
      if (to.active) {
        active.add(to);
      }
    }
    return moved;
  }

  private boolean advance(Destination to) {
    int budget = MOST_BYTES;
    for (Control next; (next = to.controls.peek()) != null; budget--) {
      if (!channel.trySend(to.rank, next.word(), next.first(), next.second())) {
        return budget < MOST_BYTES;
      }
      to.controls.remove();
    }
    for (Send send; budget > 0 && (send = to.sends.peek()) != null; ) {
      int bytes = sendFrame(to, send);
      if (bytes < 0) {
        break;
      }
      budget -= bytes + Frame.HEADER * Long.BYTES;
    }
    return budget < MOST_BYTES;
  }

  /** Returns its bytes, or -1 if there is no credit. */
  private int sendFrame(Destination to, Send send) {
    boolean whole = send.written < 0 && fitsOneFrame(send);
    if (send.written < 0 && !whole) {
      return announce(to, send) ? 0 : -1;
    }
    int done = Math.max(send.written, 0);
    int bytes = Math.min(send.bytes - done, channel.largestFrame(to.rank));
    long frame = channel.reserve(to.rank, bytes);
    if (frame == 0) {
      return -1;
    }
    send.data().read(done, frame, bytes);
    channel.send(to.rank, whole ? send.tag : Frames.PIECE, bytes);
    send.written = done + bytes;
    if (send.written == send.bytes) {
      sent(to.sends.remove());
    }
    return bytes;
  }

  private boolean announce(Destination to, Send send) {
    boolean eager = send.bytes <= Frames.LARGEST_EAGER;
    int word =
        eager
            ? Frames.BEGIN
            : send.data().fixedAddress() != 0 ? Frames.OFFER_IN_PLACE : Frames.OFFER;
    if (!channel.trySend(to.rank, word, send.tag, send.bytes)) {
      return false;
    } else if (eager) {
      send.written = 0;
    } else {
      to.offered.put(to.nextOffer++, to.sends.remove());
      offeredTo.add(to);
      offers++;
    }
    return true;
  }

  private void sent(Send send) {
    meter.sent(send.rank, send.bytes);
    send.succeed(null);
  }

  boolean isWaitingForCredit() {
    return !active.isEmpty();
  }

  /** The sends that wait for a receive. */
  int offers() {
    return offers;
  }

  /** At the close, when none will be accepted any more. */
  void failOffers() {
    for (Destination to : offeredTo) {
      for (Send send : to.offered.values()) {
        send.fail(
            new IllegalStateException(
                "the engine closed before rank %d received the send with tag %d"
                    .formatted(send.rank, send.tag)),
            true);
      }
    }
  }
}
