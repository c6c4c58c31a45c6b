package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.ReceiveBuffer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Reads an engine's channel, and puts its messages together. */
final class Incoming {
  /** In a pass, so that a flood does not starve the rest. */
  private static final int MOST_BYTES = 512 * 1024;

  final Matching matching;
  final Backlog backlog;

  private final Channel channel;
  private final BlockStreams blocks;
  private final Outgoing outgoing;
  private final Landings landings;
  private final Map<Integer, Sender> senders = new HashMap<>();

  /** Accepted offers that are not whole. */
  private int underWay;

  /** The state of one rank's longer messages. */
  private static final class Sender {
    /** In the order of their pieces. */
    final Queue<Arrival> accepted = new ArrayDeque<>();

    /** Those in blocks that await their {@link Frames#END_OF_BLOCKS}, in that order. */
    final Queue<Arrival> unended = new ArrayDeque<>(2);

    @Nullable Arrival eager;
    long nextOffer;

    Arrival inPieces() {
      return eager != null ? eager : accepted.element();
    }
  }

  @SuppressWarnings("methodref.receiver.bound") // Nothing is matched before this is constructed.
  Incoming(
      Channel channel, BlockStreams blocks, Outgoing outgoing, Meter meter, int rank, int ranks) {
    this.channel = channel;
    this.blocks = blocks;
    this.outgoing = outgoing;
    this.backlog = new Backlog(outgoing, rank, ranks);
    this.landings = new Landings(meter, this::accept);
    this.matching = new Matching(landings, backlog);
  }

  /** Returns whether it read anything. */
  boolean advance(long now) {
    backlog.advance(now);
    int budget = MOST_BYTES;
    while (budget > 0) {
      int source = channel.next();
      if (source == Channel.NOBODY) {
        break;
      }
      long frame = channel.peek(source);
      budget -= Frame.bytes(frame) + Frame.HEADER * Long.BYTES;
      boolean matched = take(source, frame);
      channel.release(source);
      if (matched && matching.receives() == 0) {
        break; // A look for messages that nobody awaits would only delay its future.
      }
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
      return matching.arrive(message);
    }
    Sender sender = senders.computeIfAbsent(rank, _ -> new Sender());
    switch (word) {
      case Frames.PIECE -> fill(sender, frame);
      case Frames.END_OF_PIECES -> endPieces(sender, frame);
      case Frames.END_OF_BLOCKS -> endBlocks(sender, frame);
      case Frames.ACCEPT ->
          outgoing.accepted(rank, Frames.first(frame), (int) Frames.second(frame));
      case Frames.CREDIT -> outgoing.credited(rank, Frames.first(frame));
      default -> announced(sender, rank, word, frame);
    }
    return false;
  }

  private void announced(Sender sender, int rank, int word, long frame) {
    Arrival message = new Arrival(rank, (int) Frames.first(frame), (int) Frames.second(frame));
    if (word == Frames.BEGIN) {
      sender.eager = message;
    } else {
      message.offer = sender.nextOffer++;
      message.mayGoInPlace = word == Frames.OFFER_IN_PLACE;
      message.awaitsEnd = word == Frames.OFFER_FROM_DEVICE;
    }
    matching.arrive(message);
  }

  private void fill(Sender sender, long frame) {
    Arrival message = sender.inPieces();
    int bytes = Frame.bytes(frame);
    if (message.destination != null) {
      message.destination.write(frame, message.filled, bytes);
    } else {
      MemorySegment.copy(ALL, frame, ALL, message.address + message.filled, bytes);
    }
    message.filled += bytes;
    landPieces(sender, message);
  }

  private void endPieces(Sender sender, long frame) {
    Arrival message = sender.inPieces();
    message.error = Frames.error(frame);
    message.filled = message.bytes;
    landPieces(sender, message);
  }

  private void landPieces(Sender sender, Arrival message) {
    if (message.isWhole()) {
      if (sender.eager == null) {
        sender.accepted.remove();
        underWay--;
      }
      sender.eager = null;
      landings.landed(message);
    }
  }

  private void endBlocks(Sender sender, long frame) {
    Arrival message = sender.unended.remove();
    message.error = Frames.error(frame);
    message.awaitsEnd = false;
    landBlocks(message);
  }

  private void landBlocks(Arrival message) {
    if (message.isWhole()) {
      underWay--;
      landings.landed(message);
    }
  }

  private void accept(Arrival message, ReceiveBuffer destination) {
    boolean inPlace = message.mayGoInPlace && destination.fixedAddress() != 0;
    int blockBytes = blocks.blockBytes(message, inPlace, outgoing.hasLongSends());
    message.destination = destination;
    underWay++;
    Sender sender = Invariant.present(senders.get(message.source));
    if (blockBytes > 0) {
      if (message.awaitsEnd) {
        sender.unended.add(message);
      }
      Runnable then =
          () -> {
            message.filled = message.bytes;
            landBlocks(message);
          };
      blocks.receive(message.source, destination, message.bytes, blockBytes, then);
    } else {
      message.awaitsEnd = false; // An error comes in the place of a piece.
      sender.accepted.add(message);
    }
    outgoing.control(message.source, Frames.ACCEPT, message.offer, blockBytes);
  }

  int underWay() {
    return underWay;
  }
}
