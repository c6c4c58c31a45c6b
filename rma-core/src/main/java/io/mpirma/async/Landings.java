package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.ReceiveBuffer;
import java.util.function.BiConsumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Matched messages on their way to their receives. Those of one source and tag complete in order.
 */
final class Landings {
  private final Meter meter;
  private final BiConsumer<Arrival, ReceiveBuffer> accept;
  private final Queues<Landing<?>> unfinished = new Queues<>();

  /** {@code accept} has an offered message sent to that memory. */
  Landings(Meter meter, BiConsumer<Arrival, ReceiveBuffer> accept) {
    this.meter = meter;
    this.accept = accept;
  }

  /** A short message can overtake a long one, and then waits here for it. */
  private static final class Landing<T> {
    final Receive<T> receive;
    final Arrival message;
    final T result;
    Chain.@Nullable Node<Landing<?>> place;
    boolean landed;

    Landing(Receive<T> receive, Arrival message, T result) {
      this.receive = receive;
      this.message = message;
      this.result = result;
    }
  }

  /** Returns false, having failed the receive, if it cannot take the message. */
  <T> boolean start(Receive<T> receive, Arrival message) {
    T result;
    try {
      result = receive.accept(message);
    } catch (RuntimeException | OutOfMemoryError e) {
      receive.fail(e, true);
      return false;
    }
    if (message.isWhole() && unfinished.first(message.source, message.tag) == null) {
      copy(message, receive);
      finish(receive, message, result);
      return true;
    }
    Landing<T> landing = new Landing<>(receive, message, result);
    landing.place = unfinished.add(message.source, message.tag, landing);
    if (message.isWhole()) {
      landed(landing);
    } else {
      message.then = () -> landed(landing);
      if (message.offer != Arrival.NOT_OFFERED) {
        accept.accept(message, receive.destination());
      }
    }
    return true;
  }

  private void copy(Arrival message, Receive<?> receive) {
    if (message.destination == null) {
      receive.destination().write(message.address, 0, message.bytes);
      message.free();
    }
  }

  private void landed(Landing<?> landing) {
    int source = landing.message.source;
    int tag = landing.message.tag;
    copy(landing.message, landing.receive);
    landing.landed = true;
    for (Landing<?> first; (first = unfinished.first(source, tag)) != null && first.landed; ) {
      unfinished.remove(source, tag, first.place);
      finish(first);
    }
  }

  private <T> void finish(Landing<T> landing) {
    finish(landing.receive, landing.message, landing.result);
  }

  private <T> void finish(Receive<T> receive, Arrival message, T result) {
    meter.received(message.source, message.bytes);
    try {
      receive.destination().complete();
    } catch (IllegalStateException | RmaException e) {
      receive.fail(e, true);
      return;
    }
    receive.succeed(result);
  }
}
