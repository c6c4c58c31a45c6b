package io.mpirma.internal.message;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Queue;

/** The stream of requests: cuts messages into pieces, and queues those that have no credit. */
final class RequestStream {

  final Channel channel;
  private final ReplyStream replies;

  /** By peer. They are kept when they empty, so that queueing allocates nothing. */
  private final List<Queue<OutgoingMessage>> queues = new ArrayList<>();

  /** The peers whose queues are not empty. */
  private final BitSet waiting = new BitSet();

  RequestStream(Channel channel, ReplyStream replies) {
    this.channel = channel;
    this.replies = replies;
  }

  /** Sends what there is credit for, unless messages are queued. Returns whether any went. */
  boolean trySend(Endpoint endpoint, OutgoingMessage message) {
    return !waiting.get(message.peer) && send(endpoint, message);
  }

  void post(Endpoint endpoint, OutgoingMessage message) {
    if (message.queuedBy == null) {
      var _ = trySend(endpoint, message);
      if (message.sending) {
        message.queuedBy = endpoint;
        endpoint.queued++;
        while (queues.size() <= message.peer) {
          queues.add(new ArrayDeque<>(2));
        }
        queues.get(message.peer).add(message);
        waiting.set(message.peer);
      }
    }
  }

  boolean hasQueued() {
    return !waiting.isEmpty();
  }

  /** Returns whether any piece went. */
  boolean sendQueued() {
    boolean moved = false;
    for (int peer = waiting.nextSetBit(0); peer >= 0; peer = waiting.nextSetBit(peer + 1)) {
      Queue<OutgoingMessage> queue = queues.get(peer);
      for (OutgoingMessage first; (first = queue.peek()) != null; queue.remove()) {
        Endpoint endpoint = Invariant.present(first.queuedBy);
        if (!endpoint.isEnded()) {
          moved |= send(endpoint, first);
          if (first.sending) {
            break;
          }
        }
        first.queuedBy = null;
        endpoint.queued--;
      }
      waiting.set(peer, !queue.isEmpty());
    }
    return moved;
  }

  private boolean send(Endpoint endpoint, OutgoingMessage message) {
    int peer = message.peer;
    int header = Piece.headerBytes(message);
    long before = endpoint.sent;
    while (message.sending) {
      // A reply must fit the way back.
      int largest =
          message.flow.bringsData() ? channel.safeFrame(peer) : channel.largestFrame(peer);
      int bytes = (int) Math.min(message.bytes - message.sent, (largest - header) & -16);
      int data = message.flow.sendsData() ? bytes : 0;
      long frame = channel.reserve(peer, header + data);
      if (frame == 0) {
        break;
      } else if (data > 0) {
        message.read(message.sent, frame + header, data);
      }
      if (message.awaitsReply && message.number == 0) {
        replies.expect(message);
      }
      channel.send(peer, Piece.label(frame, endpoint.id, message, bytes), header + data);
      message.sent += bytes;
      message.sending = message.sent < message.bytes;
      endpoint.noteSent(peer);
    }
    return endpoint.sent != before;
  }
}
