package io.mpirma.internal.message;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * The stream of replies, and the messages that await one. A frame's word is its endpoint, or the
 * complement of that if it holds an error's text. Its data follows the number of its message.
 */
final class ReplyStream {
  private static final int DATA = 16;
  private static final int ERROR_BYTES = 1024;

  final Channel channel;
  private final IntFunction<Endpoint> endpoints;
  private final Map<Integer, OutgoingMessage> awaiting = new HashMap<>();
  private int lastNumber;

  /** Whether a message was given up, and so replies may come that none awaits. */
  private boolean strays;

  ReplyStream(Channel channel, IntFunction<Endpoint> endpoints) {
    this.channel = channel;
    this.endpoints = endpoints;
  }

  // At the target.

  /** Makes room for a piece's reply. Returns false if there is no credit. */
  boolean reserve(Piece piece) {
    int bytes = piece.flow.bringsData() ? piece.bytes : 0;
    long frame = channel.reserve(piece.peer, DATA + Math.max(bytes, ERROR_BYTES));
    piece.out = frame + DATA;
    return frame != 0;
  }

  /** Once the piece has been handled. */
  void reply(Endpoint endpoint, Piece piece) {
    String refusal = piece.refusal;
    ALL.set(JAVA_INT_UNALIGNED, piece.out - DATA, piece.number);
    if (refusal != null) {
      ALL.setString(piece.out, refusal.substring(0, Math.min(refusal.length(), ERROR_BYTES / 4)));
      channel.send(piece.peer, ~endpoint.id, DATA + ERROR_BYTES);
      endpoint.sent++;
    } else if (piece.flow.bringsData() || piece.isLast()) {
      channel.send(piece.peer, endpoint.id, DATA + (piece.flow.bringsData() ? piece.bytes : 0));
      endpoint.sent++;
    }
  }

  // At the sender.

  void expect(OutgoingMessage message) {
    lastNumber = lastNumber % Integer.MAX_VALUE + 1;
    message.number = lastNumber;
    awaiting.put(lastNumber, message);
  }

  /** Nothing more of it is sent, and its replies are thrown away. */
  void giveUp(OutgoingMessage message) {
    strays |= awaiting.remove(message.number) != null;
    message.sending = false;
    message.awaitsReply = false;
  }

  boolean isInUse() {
    return strays || !awaiting.isEmpty();
  }

  /** Takes a peer's next reply, unless it is for another thread. Returns whether it did. */
  boolean receive(int peer) {
    long frame = peer == Channel.NOBODY ? 0 : channel.peek(peer);
    if (frame == 0) {
      return false;
    }
    int word = Frame.word(frame);
    Endpoint endpoint = endpoints.apply(word < 0 ? ~word : word);
    OutgoingMessage message = awaiting.get(ALL.get(JAVA_INT_UNALIGNED, frame));
    if (message != null) {
      if (message.caller != null && !message.caller.equals(Thread.currentThread())) {
        return false;
      }
      deliver(endpoint, message, frame);
    }
    channel.release(peer);
    endpoint.handled++;
    return true;
  }

  private void deliver(Endpoint endpoint, OutgoingMessage message, long frame) {
    int bytes = Frame.bytes(frame) - DATA;
    try {
      if (Frame.word(frame) < 0) {
        throw new RmaException(
            "rank %s could not serve an operation on %s: %s"
                .formatted(message.peer, endpoint.name, ALL.getString(frame + DATA)));
      } else if (bytes > 0) {
        message.write(frame + DATA, message.answered, bytes);
      }
    } catch (RuntimeException e) {
      message.error = e;
      giveUp(message);
      return;
    }
    message.answered += bytes;
    if (!message.flow.bringsData() || message.answered == message.bytes) {
      message.awaitsReply = false;
      awaiting.remove(message.number);
    }
  }
}
