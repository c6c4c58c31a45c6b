package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.Lent;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Reads an engine's channel, and puts its messages together. */
final class Incoming {
  /** In a pass, so that a flood does not starve the rest. */
  private static final int MOST_BYTES = 512 * 1024;

  final Mailbox mailbox;

  private final int ownRank;
  private final Channel channel;
  private final Outgoing outgoing;
  private final Backlog backlog;
  private final Map<Integer, Source> sources = new HashMap<>();

  /** Those whose submitter waits for an offer to be accepted. */
  private final Set<Source> full = new HashSet<>();

  /** Accepted offers that are not whole. */
  private int underWay;

  /** The state of one rank's longer messages. */
  private static final class Source {
    /** Oldest first. Those that have been accepted leave only from the head. */
    final Queue<Arrival> offers = new ArrayDeque<>();

    /** In the order of their pieces. */
    final Queue<Arrival> accepted = new ArrayDeque<>();

    @Nullable Arrival eager;
    long nextOffer;
  }

  @SuppressWarnings("methodref.receiver.bound") // Nothing is matched before this is constructed.
  Incoming(Channel channel, Outgoing outgoing, Meter meter, int rank) {
    this.channel = channel;
    this.outgoing = outgoing;
    this.ownRank = rank;
    this.backlog =
        new Backlog(rank, last -> channel.trySend(last.source, Frames.OVERFLOW, last.tag, 0));
    this.mailbox = new Mailbox(new Landings(meter, backlog, this::accept), backlog);
  }

  /**
   * Returns whether it did anything.
   *
   * @param waiting whether this rank waits in the library, or is closing
   * @param expecting whether a request is pending, as one may also be while the rank computes
   */
  boolean advance(long now, boolean waiting, boolean expecting) {
    boolean held = !backlog.hasRoom() || !full.isEmpty();
    boolean mayBeStuck = (backlog.isStill(now, held) && expecting) || waiting;
    int budget = MOST_BYTES;
    while (budget > 0 && (backlog.hasRoom() || mayBeStuck || underWay > 0)) {
      int source = channel.next();
      if (source == Channel.NOBODY) {
        break;
      }
      long frame = channel.peek(source);
      budget -= Frame.bytes(frame) + Frame.HEADER * Long.BYTES;
      boolean matched = take(source, frame);
      channel.release(source);
      if (matched && mailbox.receives() == 0) {
        break; // A look for messages that nobody awaits would only delay its future.
      }
    }
    if (budget == MOST_BYTES && mayBeStuck && underWay == 0 && !full.isEmpty()) {
      relieve(full.iterator().next());
    }
    return budget < MOST_BYTES;
  }

  /** Returns whether that was a whole message, which found its receive. */
  private boolean take(int rank, long frame) {
    int word = Frame.word(frame);
    if (word >= 0) {
      Arrival message = new Arrival(rank, word, Frame.bytes(frame));
      message.address = frame;
      message.filled = message.bytes;
      return mailbox.arrive(message);
    }
    Source source = sources.computeIfAbsent(rank, _ -> new Source());
    switch (word) {
      case Frames.PIECE -> fill(source, frame);
      case Frames.ACCEPT -> outgoing.accepted(rank, Frames.first(frame), Frames.second(frame) != 0);
      case Frames.FULL -> full.add(source);
      case Frames.OVERFLOW -> throw Backlog.overflow(rank, ownRank, Frames.first(frame));
      default ->
          announced(
              source,
              word,
              new Arrival(rank, (int) Frames.first(frame), (int) Frames.second(frame)));
    }
    return false;
  }

  private void announced(Source source, int word, Arrival message) {
    if (word == Frames.BEGIN) {
      backlog.allocate(message);
      source.eager = message;
    } else {
      message.offer = source.nextOffer++;
      message.mayGoInPlace = word == Frames.OFFER_IN_PLACE && !channel.isNear(message.source);
      source.offers.add(message);
    }
    mailbox.arrive(message);
  }

  private void fill(Source source, long frame) {
    Arrival message = source.eager != null ? source.eager : source.accepted.element();
    int bytes = Frame.bytes(frame);
    if (message.destination != null) {
      message.destination.write(frame, message.filled, bytes);
    } else {
      MemorySegment.copy(ALL, frame, ALL, message.address + message.filled, bytes);
    }
    message.filled += bytes;
    if (message.isWhole()) {
      if (source.eager == null) {
        source.accepted.remove();
        underWay--;
      }
      source.eager = null;
      whole(message);
    }
  }

  private static void whole(Arrival message) {
    message.filled = message.bytes;
    if (message.then != null) {
      message.then.run();
    }
  }

  /** Takes its oldest offer into this rank's own memory. */
  private void relieve(Source source) {
    Arrival oldest = source.offers.peek();
    full.remove(source);
    if (oldest != null) {
      backlog.allocate(oldest);
      accept(oldest, null);
    }
  }

  private void accept(Arrival message, @Nullable Lent destination) {
    Source source = Invariant.present(sources.get(message.source));
    long address = destination == null ? message.address : destination.fixedAddress();
    boolean inPlace = message.mayGoInPlace && address != 0;
    message.destination = destination;
    underWay++;
    if (inPlace) {
      Runnable then =
          () -> {
            underWay--;
            whole(message);
          };
      channel.transport().receiveInPlace(message.source, address, message.bytes, then);
    } else {
      source.accepted.add(message);
    }
    outgoing.accept(message.source, message.offer, inPlace);
    message.offer = Arrival.NOT_OFFERED;
    full.remove(source);
    while (!source.offers.isEmpty() && source.offers.element().offer == Arrival.NOT_OFFERED) {
      source.offers.remove();
    }
  }

  int underWay() {
    return underWay;
  }
}
