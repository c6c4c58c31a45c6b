package io.mpirma.internal.message;

import io.mpirma.internal.channel.Channel;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.Queue;

/** The stream of requests: cuts messages into pieces, and queues those that have no credit. */
final class RequestStream {
  private record Queued(Endpoint endpoint, OutgoingMessage message) {}

  final Channel channel;
  private final ReplyStream replies;

  /** By peer, without empty queues. */
  private final Map<Integer, Queue<Queued>> queues = new HashMap<>();

  RequestStream(Channel channel, ReplyStream replies) {
    this.channel = channel;
    this.replies = replies;
  }

  /** Sends what there is credit for, unless messages are queued. Returns whether any went. */
  boolean trySend(Endpoint endpoint, OutgoingMessage message) {
    return (queues.isEmpty() || !queues.containsKey(message.peer)) && send(endpoint, message);
  }

  void post(Endpoint endpoint, OutgoingMessage message) {
    if (!message.queued) {
      var _ = trySend(endpoint, message);
      if (message.sending) {
        message.queued = true;
        endpoint.queued++;
        queues
            .computeIfAbsent(message.peer, _ -> new ArrayDeque<>(2))
            .add(new Queued(endpoint, message));
      }
    }
  }

  boolean hasQueued() {
    return !queues.isEmpty();
  }

  /** Returns whether any piece went. */
  boolean sendQueued() {
    boolean moved = false;
    for (Iterator<Queue<Queued>> peers = queues.values().iterator(); peers.hasNext(); ) {
      Queue<Queued> queue = peers.next();
      for (Queued first; (first = queue.peek()) != null; queue.remove()) {
        if (!first.endpoint().isEnded()) {
          moved |= send(first.endpoint(), first.message());
          if (first.message().sending) {
            break;
          }
        }
        first.message().queued = false;
        first.endpoint().queued--;
      }
      if (queue.isEmpty()) {
        peers.remove();
      }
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
