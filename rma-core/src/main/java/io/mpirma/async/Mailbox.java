package io.mpirma.async;

import static io.mpirma.async.Receive.ANY_SOURCE;

import java.util.List;
import java.util.concurrent.CancellationException;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Matches messages with receives. MPI's own matching searches a list, cannot size a buffer, and
 * truncates a message that is too large; here a match costs the same however many wait.
 */
final class Mailbox {
  /** Never seen: whoever withdraws a receive gives its future an outcome. */
  @SuppressWarnings("StaticAssignmentOfThrowable") // So its stack trace does not matter.
  private static final Throwable WITHDRAWN = new CancellationException();

  private final Incoming incoming;
  private final Allowances allowances;
  private final Queues<Receive<?>> waiting = new Queues<>();

  /** Each message stands under its source, and again under {@code ANY_SOURCE}. */
  private final Queues<Arrival> unclaimed = new Queues<>();

  private long posted;
  private boolean discarding;

  /** Messages that wait for a receive, or were thrown away for want of one; and the first. */
  private int unreceived;

  private @Nullable Arrival firstDiscarded;

  Mailbox(Incoming incoming, Allowances allowances) {
    this.allowances = allowances;
    this.incoming = incoming;
  }

  boolean expectsMessages() {
    return !waiting.isEmpty();
  }

  void post(Receive<?> receive) {
    Arrival message = unclaimed.first(receive.source, receive.tag);
    if (message != null) {
      if (receive.match() && incoming.start(receive, message)) {
        claim(message);
        unreceived--;
      }

    } else {
      receive.order = posted++;
      receive.queued = waiting.add(receive.source, receive.tag, receive);
    }
  }

  void arrive(Arrival message) {
    for (Receive<?> receive; (receive = oldestFor(message)) != null; ) {
      waiting.remove(receive.source, receive.tag, receive.queued);
      if (receive.match() && incoming.start(receive, message)) {
        return;
      }
    }
    unreceived++;
    if (discarding) {
      discard(message);
    } else {
      if (message.isSmall()) {
        byte[] _ = message.keep();
      }
      message.underSource = unclaimed.add(message.source, message.tag, message);
      message.underAny = unclaimed.add(ANY_SOURCE, message.tag, message);
      allowances.hold(message);
    }
  }

  /** Ends a receive that its caller has withdrawn. */
  void forget(Receive<?> receive) {
    waiting.remove(receive.source, receive.tag, receive.queued);
    receive.fail(WITHDRAWN, true);
  }

  /** Fails a receive that nobody will send to. */
  void orphan(Receive<?> receive) {
    waiting.remove(receive.source, receive.tag, receive.queued);
    if (receive.match()) {

      receive.fail(receive.unanswered(), true);
    }
  }

  /**
   * No receive will be posted any more: throws away what has come for none, and what still does.
   */
  void discardUnclaimed() {
    discarding = true;
    for (Arrival message : unclaimed.all().stream().distinct().toList()) {
      claim(message);
      discard(message);
    }
  }

  List<Receive<?>> waiting() {
    return waiting.all().stream().filter(receive -> receive.isWaiting()).toList();
  }

  int unreceived() {
    return unreceived;
  }

  @Nullable Arrival anUnreceived() {
    return firstDiscarded != null
        ? firstDiscarded
        : unclaimed.all().stream().findFirst().orElse(null);
  }

  private @Nullable Receive<?> oldestFor(Arrival message) {
    Receive<?> named = waiting.first(message.source, message.tag);
    Receive<?> any = waiting.first(ANY_SOURCE, message.tag);
    return named == null || (any != null && any.order < named.order) ? any : named;
  }

  private void claim(Arrival message) {
    unclaimed.remove(message.source, message.tag, message.underSource);
    unclaimed.remove(ANY_SOURCE, message.tag, message.underAny);
    allowances.release(message);
  }

  private void discard(Arrival message) {
    if (firstDiscarded == null) {
      firstDiscarded = message;
    }
    if (!message.isSmall()) {
      incoming.discard(message.bytes, message.handle);
    }
  }
}
