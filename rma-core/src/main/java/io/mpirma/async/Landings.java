package io.mpirma.async;

import io.mpirma.internal.channel.ReceiveBuffer;
import java.util.function.BiConsumer;

/**
 * Matched messages on their way to their receives. Those of one source and tag complete in order.
 */
final class Landings {
  private final Meter meter;
  private final BiConsumer<Arrival, ReceiveBuffer> accept;
  private final Queues<Receive<?>> unfinished = new Queues<>();

  /** {@code accept} has an offered message sent to that memory. */
  Landings(Meter meter, BiConsumer<Arrival, ReceiveBuffer> accept) {
    this.meter = meter;
    this.accept = accept;
  }

  /** Returns false, having failed the receive, if it cannot take the message. */
  boolean start(Receive<?> receive, Arrival message) {
    try {
      receive.accept(message);
    } catch (RuntimeException | OutOfMemoryError e) {
      receive.fail(e, true);
      return false;
    }
    if (message.isWhole() && unfinished.first(message.source, message.tag) == null) {
      finish(receive);
      return true;
    }
    receive.queued = unfinished.add(message.source, message.tag, receive);
    if (message.isOffer()) {
      accept.accept(message, receive.destination());
    } else {
      message.keep(); // It may have overtaken a long one, and then waits for that.
    }
    return true;
  }

  /** A message has become whole. */
  void landed(Arrival message) {
    for (Receive<?> first;
        (first = unfinished.first(message.source, message.tag)) != null
            && first.message().isWhole(); ) {
      unfinished.remove(message.source, message.tag, first.queued);
      finish(first);
    }
  }

  private void finish(Receive<?> receive) {
    Arrival message = receive.message();
    if (message.error == null) {
      meter.received(message.source, message.bytes);
    }
    receive.finish();
  }
}
