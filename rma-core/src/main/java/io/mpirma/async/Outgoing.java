package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Sends, in the order of submission for each rank, as far as that rank has given credit. */
final class Outgoing {
  /** For each rank in a pass, so that a long message does not starve the rest. */
  private static final int MOST_BYTES = 512 * 1024;

  /** What a rank may send to another before it hears from that one's {@link Backlog}. */
  final long fullCredit;

  private final Channel channel;
  private final BlockStreams blocks;
  private final Meter meter;
  private final @Nullable Receiver[] receivers;

  /** Those that have something to send, and the credit for it. */
  private final Queue<Receiver> active = new ArrayDeque<>();

  private int offers;
  private int longSends;

  private record Control(int word, long first, long second) {}

  /** The state of the way to one rank. */
  private static final class Receiver {
    final int rank;

    // What is yet to be sent, in order of priority. Only the last needs credit.
    final Queue<Control> controls = new ArrayDeque<>(2);
    final Queue<Send> inPieces = new ArrayDeque<>(2);
    final Queue<Send> sends = new ArrayDeque<>();

    final Map<Long, Send> offered = new HashMap<>();
    long nextOffer;

    /** The last message may overdraw it. */
    long credit;

    boolean active;

    Receiver(int rank, long credit) {
      this.rank = rank;
      this.credit = credit;
    }

    @Nullable Send next() {
      return inPieces.isEmpty() && credit > 0 ? sends.peek() : inPieces.peek();
    }

    boolean hasFrames() {
      return !controls.isEmpty() || next() != null;
    }
  }

  Outgoing(Channel channel, BlockStreams blocks, int ranks, Meter meter) {
    this.channel = channel;
    this.blocks = blocks;
    this.meter = meter;
    this.fullCredit = Math.clamp(Backlog.LIMIT_BYTES / ranks, 256 << 10, 8 << 20);
    this.receivers = new @Nullable Receiver[ranks];
  }

  private Receiver to(int rank) {
    Receiver to = receivers[rank];
    if (to == null) {
      to = new Receiver(rank, fullCredit);
      receivers[rank] = to;
    }
    return to;
  }

  private boolean fitsOneFrame(Send send) {
    return send.bytes <= Frames.LARGEST_EAGER && send.bytes <= channel.largestFrame(send.rank);
  }

  /** On the submitting thread, straight from its memory. Returns false if it has to queue. */
  boolean sendAtOnce(Send send, MemorySegment from) {
    Receiver to = to(send.rank);
    long frame =
        fitsOneFrame(send) && to.credit > 0 && to.sends.isEmpty()
            ? channel.reserve(send.rank, send.bytes)
            : 0;
    if (frame != 0) {
      MemorySegment.copy(from, 0, ALL, frame, send.bytes);
      channel.send(send.rank, send.tag, send.bytes);
      to.credit -= Frames.cost(send.bytes);
      sent(send);
    }
    return frame != 0;
  }

  void add(Send send) {
    Receiver to = to(send.rank);
    longSends += send.bytes >= BlockStreams.LEAST_NEAR_BYTES ? 1 : 0;
    to.sends.add(send);
    activate(to);
  }

  void control(int rank, int word, long first, long second) {
    Receiver to = to(rank);
    to.controls.add(new Control(word, first, second));
    activate(to);
  }

  void credited(int rank, long credit) {
    Receiver to = to(rank);
    to.credit += credit;
    list(to);
  }

  /** A rank has accepted an offer. */
  void accepted(int rank, long offer, int blockBytes) {
    Receiver to = to(rank);
    Send send = Invariant.present(to.offered.remove(offer));
    offers--;
    if (blockBytes > 0) {
      blocks.send(rank, send.data(), send.bytes, blockBytes, () -> blocksSent(to, send));
    } else {
      to.inPieces.add(send);
      list(to);
    }
  }

  private void blocksSent(Receiver to, Send send) {
    if (send.isFromDevice()) {
      send.written = send.bytes;
      to.inPieces.add(send); // Its one piece is the frame that ends it.
      list(to);
    } else {
      sent(send);
    }
  }

  private void activate(Receiver to) {
    if (!to.active) {
      advance(to);
      list(to);
    }
  }

  private void list(Receiver to) {
    if (!to.active && to.hasFrames()) {
      to.active = true;
      active.add(to);
    }
  }

  /** Returns whether it sent anything. */
  boolean advance() {
    boolean moved = false;
    for (int i = active.size(); i > 0; i--) {
      Receiver to = active.remove();
      moved |= advance(to);
      to.active = false;
      list(to);
    }
    return moved;
  }

  private boolean advance(Receiver to) {
    int budget = MOST_BYTES;
    for (Control next; (next = to.controls.peek()) != null; budget--) {
      if (!channel.trySend(to.rank, next.word(), next.first(), next.second())) {
        return budget < MOST_BYTES;
      }
      to.controls.remove();
    }
    for (Send send; budget > 0 && (send = to.next()) != null; ) {
      int bytes = sendFrame(to, send);
      if (bytes < 0) {
        break;
      }
      budget -= bytes + Frame.HEADER * Long.BYTES;
    }
    return budget < MOST_BYTES;
  }

  /** Returns its bytes, or -1 if the channel is full. */
  private int sendFrame(Receiver to, Send send) {
    boolean piece = !to.inPieces.isEmpty();
    boolean failed = send.error() != null;
    if (!piece && (failed || !fitsOneFrame(send))) {
      return announce(to, send) ? 0 : -1;
    } else if (piece && (failed || send.written == send.bytes)) {
      return sendEnd(to, send);
    }
    int bytes = Math.min(send.bytes - send.written, channel.largestFrame(to.rank));
    long frame = channel.reserve(to.rank, bytes);
    if (frame == 0) {
      return -1;
    }
    send.data().read(send.written, frame, bytes);
    if (send.error() != null) {
      return 0; // The frame stays unsent, and the next call tells the receiver.
    }
    channel.send(to.rank, piece ? Frames.PIECE : send.tag, bytes);
    send.written += bytes;
    to.credit -= piece ? 0 : Frames.cost(bytes);
    if (send.written == send.bytes) {
      sent((piece ? to.inPieces : to.sends).remove());
    }
    return bytes;
  }

  /** Returns as {@link #sendFrame} does. */
  private int sendEnd(Receiver to, Send send) {
    RmaException error = send.error();
    byte[] text = (error == null ? "" : error.toString()).getBytes(UTF_8);
    int bytes = Math.min(text.length, Frames.LONGEST_ERROR);
    long frame = channel.reserve(to.rank, bytes);
    if (frame == 0) {
      return -1;
    }
    MemorySegment.copy(text, 0, ALL, JAVA_BYTE, frame, bytes);
    int word = send.written == send.bytes ? Frames.END_OF_BLOCKS : Frames.END_OF_PIECES;
    channel.send(to.rank, word, bytes);
    sent(to.inPieces.remove());
    return bytes;
  }

  private static int offerWord(Send send) {
    if (send.isFromDevice()) {
      return Frames.OFFER_FROM_DEVICE;
    }
    return send.data().fixedAddress() != 0 ? Frames.OFFER_IN_PLACE : Frames.OFFER;
  }

  private boolean announce(Receiver to, Send send) {
    boolean eager = send.bytes <= Frames.LARGEST_EAGER;
    int word = eager ? Frames.BEGIN : offerWord(send);
    if (!channel.trySend(to.rank, word, send.tag, send.bytes)) {
      return false;
    } else if (eager) {
      to.inPieces.add(to.sends.remove());
    } else {
      to.offered.put(to.nextOffer++, to.sends.remove());
      offers++;
    }
    to.credit -= Frames.cost(send.bytes);
    return true;
  }

  private void sent(Send send) {
    longSends -= send.bytes >= BlockStreams.LEAST_NEAR_BYTES ? 1 : 0;
    RmaException error = send.error();
    if (error == null) {
      meter.sent(send.rank, send.bytes);
      send.succeed(null);
    } else {
      send.fail(error, true);
    }
  }

  boolean hasLongSends() {
    return longSends > 0;
  }

  boolean isWaitingForChannel() {
    return !active.isEmpty();
  }

  /** The sends that wait for a receive. */
  int offers() {
    return offers;
  }

  /** At the close, when none will be accepted any more. */
  void failOffers() {
    for (Receiver to : receivers) {
      for (Send send : to == null ? List.<Send>of() : to.offered.values()) {
        send.fail(
            new IllegalStateException(
                "the engine closed before rank %s received the send with tag %s"
                    .formatted(send.rank, send.tag)),
            true);
      }
    }
  }
}
