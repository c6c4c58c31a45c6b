package io.mpirma.async;

import static io.mpirma.async.Receive.ANY_SOURCE;

import java.util.concurrent.CancellationException;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Matches messages with receives. A match costs the same however many wait. */
final class Matching {
  /** Never seen: whoever withdraws a receive gives its future an outcome. */
  private static final Throwable WITHDRAWN = new CancellationException();

  private final Landings landings;
  private final Backlog backlog;
  private final Queues<Receive<?>> waiting = new Queues<>();

  /** Each message stands under its source, and again under {@code ANY_SOURCE}. */
  private final Queues<Arrival> unclaimed = new Queues<>();

  private long posted;
  private int receives;
  private int messages;

  Matching(Landings landings, Backlog backlog) {
    this.landings = landings;
    this.backlog = backlog;
  }

  void post(Receive<?> receive) {
    Arrival message = unclaimed.first(receive.source, receive.tag);
    if (message == null) {
      receive.order = posted++;
      receive.queued = waiting.add(receive.source, receive.tag, receive);
      receives++;
    } else if (receive.match() && landings.start(receive, message)) {
      unclaimed.remove(message.source, message.tag, message.underSource);
      unclaimed.remove(ANY_SOURCE, message.tag, message.underAny);
      backlog.remove(message);
      messages--;
    }
  }

  /** Returns whether it has found a receive. */
  boolean arrive(Arrival message) {
    for (Receive<?> receive; (receive = oldestFor(message)) != null; ) {
      unpost(receive);
      if (receive.match() && landings.start(receive, message)) {
        backlog.owe(message.source, Frames.cost(message.bytes));
        return true;
      }
    }
    message.keep();
    message.underSource = unclaimed.add(message.source, message.tag, message);
    message.underAny = unclaimed.add(ANY_SOURCE, message.tag, message);
    backlog.add(message);
    messages++;
    return false;
  }

  private @Nullable Receive<?> oldestFor(Arrival message) {
    Receive<?> named = waiting.first(message.source, message.tag);
    Receive<?> any = named != null && receives == 1 ? null : waiting.first(ANY_SOURCE, message.tag);
    return named == null || (any != null && any.order < named.order) ? any : named;
  }

  private void unpost(Receive<?> receive) {
    if (receive.queued != null) {
      waiting.remove(receive.source, receive.tag, receive.queued);
      receive.queued = null;
      receives--;
    }
  }

  /** Ends a receive that its caller has withdrawn. */
  void forget(Receive<?> receive) {
    unpost(receive);
    receive.fail(WITHDRAWN, true);
  }

  /** The receives that have no message. */
  int receives() {
    return receives;
  }

  /** The messages that have no receive. */
  int messages() {
    return messages;
  }

  @Nullable Receive<?> aReceive() {
    return receives == 0 ? null : waiting.all().getFirst();
  }

  @Nullable Arrival aMessage() {
    return messages == 0 ? null : unclaimed.all().getFirst();
  }

  void freeMessages() {
    unclaimed.all().forEach(Arrival::free);
  }

  /** At the close: fails the receives, and throws the messages away. */
  void clear() {
    for (Receive<?> receive : waiting.all()) {
      unpost(receive);
      if (receive.match()) {
        receive.fail(
            new IllegalStateException(
                "the sender's engine closed with nothing sent for " + receive),
            true);
      }
    }
    freeMessages();
  }
}
