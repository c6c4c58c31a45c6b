package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.util.ArrayList;
import java.util.List;

/**
 * One pass over a rank's {@link Schedule}, with which every collective starts. Each message says
 * which collective its sender is in and with what arguments, and then has its {@link Payload}. All
 * collectives send the same messages, so ranks that differ still meet, and all of them find out.
 */
final class Round {
  private enum Action {
    SEND,
    MERGE,
    REPLACE
  }

  private record Step(Action action, int peer) {}

  // The words of a message.
  private static final int COLLECTIVE = 0;
  private static final int ARGUMENTS = 8;
  private static final int BYTES = 16;
  private static final int PAYLOAD = 24;

  /** In place of a collective, once any two ranks have differed. */
  private static final long DIFFERENT = -1;

  /** The largest message. */
  final int mostBytes;

  private final Links links;
  private final Step[] steps;
  private final CollectiveTrace events;
  private Payload payload;
  private long collective;
  private long arguments;
  private int next;

  Round(Schedule schedule, Links links, Contributions largest, CollectiveTrace events) {
    this.events = events;
    List<Step> all = new ArrayList<>();
    schedule.children().forEach(child -> all.add(new Step(Action.MERGE, child)));
    schedule
        .parent()
        .ifPresent(
            parent ->
                all.addAll(
                    List.of(new Step(Action.SEND, parent), new Step(Action.REPLACE, parent))));
    schedule
        .partners()
        .forEach(
            peer -> all.addAll(List.of(new Step(Action.SEND, peer), new Step(Action.MERGE, peer))));
    schedule.children().reversed().forEach(child -> all.add(new Step(Action.SEND, child)));
    this.steps = all.toArray(Step[]::new);
    this.links = links;
    this.payload = largest;
    this.mostBytes = PAYLOAD + largest.capacity;
  }

  void begin(long word, long withArguments, Payload data) {
    collective = Arguments.isFaulty(withArguments) ? DIFFERENT : word;
    arguments = withArguments;
    payload = data;
    next = 0;
  }

  /** Does what it can without waiting. Returns whether the round is over. */
  boolean advance() {
    for (; next < steps.length; next++) {
      Step step = steps[next];
      Link link = links.to(step.peer());
      if (!links.polled(
          step.action() == Action.SEND ? send(link, step.peer()) : receive(link, step))) {
        events.awaitedPeer = step.peer();
        return false;
      }
    }
    return links.isFlushed();
  }

  /** Once it is over, the same on every rank. */
  boolean isAgreed() {
    return collective != DIFFERENT;
  }

  private boolean send(Link link, int peer) {
    int bytes = isAgreed() ? payload.bytes() : 0;
    long message = link.reserve(peer, PAYLOAD + bytes);
    if (message == 0) {
      return false;
    }
    ALL.set(JAVA_LONG_UNALIGNED, message + COLLECTIVE, collective);
    ALL.set(JAVA_LONG_UNALIGNED, message + ARGUMENTS, arguments);
    ALL.set(JAVA_INT_UNALIGNED, message + BYTES, bytes);
    if (bytes > 0) {
      payload.write(message + PAYLOAD);
    }
    link.send(peer, PAYLOAD + bytes);
    events.sent(peer, bytes);
    return true;
  }

  private boolean receive(Link link, Step step) {
    long message = link.poll(step.peer(), mostBytes, 0);
    if (message == 0) {
      return false;
    }
    if (ALL.get(JAVA_LONG_UNALIGNED, message + COLLECTIVE) != collective
        || ALL.get(JAVA_LONG_UNALIGNED, message + ARGUMENTS) != arguments) {
      collective = DIFFERENT;
    }
    int bytes = isAgreed() ? ALL.get(JAVA_INT_UNALIGNED, message + BYTES) : 0;
    if (bytes > 0 && step.action() == Action.MERGE) {
      payload.merge(message + PAYLOAD, bytes);
    } else if (bytes > 0) {
      payload.replace(message + PAYLOAD, bytes);
    }
    link.release(step.peer());
    return true;
  }
}
