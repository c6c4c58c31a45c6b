package io.mpirma.internal.collective;

import static io.mpirma.internal.channel.Channel.NOBODY;
import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.util.ArrayList;
import java.util.List;

/**
 * One pass over a rank's {@link Schedule}, with which every collective starts. Each frame says
 * which collective its sender is in and with what arguments, and then has its {@link Payload}. All
 * collectives take the same steps, so ranks that differ still meet, and all of them find out.
 */
final class Round {
  /**
   * Sends to one rank and receives from another, at once.
   *
   * @param to a rank, or {@link Channel#NOBODY}
   * @param from likewise
   * @param replaces whether what comes is the finished result
   */
  record Step(int to, int from, boolean replaces) {}

  // The words of a frame.
  private static final int COLLECTIVE = 0;
  private static final int ARGUMENTS = 8;
  private static final int LENGTH = 16;
  private static final int PAYLOAD = 24;

  // The bits of its own word.
  private static final int MORE = 1;
  private static final int INDIRECT = 2;
  private static final int COPIES = 4;

  /** In place of a collective, once any two ranks have differed. */
  private static final long DIFFERENT = -1;

  private static final long NOT_BEGUN = -1;

  private final Channel channel;
  private final Step[] toAll;
  private final CollectiveTrace events;

  private Step[] steps;
  private final int lastReceive;
  private Payload payload;
  private long collective;
  private long arguments;
  private long length;

  /** What is known of any rank: that it refuses shared memory, or copies long data. */
  private int ofAny = Settings.direct() ? 0 : INDIRECT;

  // Where it stands.
  private int next;
  private long toSend;
  private long sent;
  private long received;
  private boolean sending;
  private boolean receiving;

  Round(Schedule schedule, Channel channel, Payload first, CollectiveTrace events) {
    List<Step> all = new ArrayList<>();
    schedule.children().forEach(child -> all.add(new Step(NOBODY, child, false)));
    schedule
        .parent()
        .ifPresent(
            parent ->
                all.addAll(
                    List.of(new Step(parent, NOBODY, false), new Step(NOBODY, parent, true))));
    schedule.partners().forEach(peer -> all.add(new Step(peer, peer, false)));
    this.lastReceive = all.size() - 1;
    schedule.children().reversed().forEach(child -> all.add(new Step(child, NOBODY, false)));
    this.toAll = all.toArray(Step[]::new);
    this.steps = toAll;
    this.channel = channel;
    this.payload = first;
    this.events = events;
  }

  void begin(long word, long withArguments, long withLength, Payload data) {
    collective = Arguments.isFaulty(withArguments) ? DIFFERENT : word;
    arguments = withArguments;
    length = withLength;
    payload = data;
    steps = toAll;
    next = 0;
    toSend = NOT_BEGUN;
  }

  /** After a round: one more step, outside the schedule. */
  void beginShift(int to, int from, Payload data) {
    begin(collective, 0, 0, data);
    steps = new Step[] {new Step(to, from, false)};
  }

  /** Does what it can without waiting. Returns whether the round is over. */
  boolean advance() {
    for (; next < steps.length; next++) {
      if (!advance(steps[next])) {
        return false;
      }
      toSend = NOT_BEGUN;
    }
    return channel.flush();
  }

  private boolean advance(Step step) {
    if (toSend == NOT_BEGUN) {
      toSend = isAgreed() ? payload.bytes() : 0;
      sent = 0;
      received = 0;
      sending = step.to() != NOBODY;
      receiving = step.from() != NOBODY;
    }
    while (sending && send(step.to())) {}
    // Not before the first frame has gone, since a merge may change what that carries.
    while (receiving && (!sending || sent > 0) && receive(step)) {}
    events.awaitedPeer = receiving ? step.from() : step.to();
    return !sending && !receiving;
  }

  /** Once it is over, the same on every rank. */
  boolean isAgreed() {
    return collective != DIFFERENT;
  }

  /** Whether all ranks allow shared memory. After the first round, the same on every rank. */
  boolean areAllDirect() {
    return (ofAny & INDIRECT) == 0;
  }

  /** Before a first round, on every rank. The answer holds until the next time. */
  void sayInPlace(boolean inPlace) {
    ofAny = (ofAny & INDIRECT) | (inPlace ? 0 : COPIES);
  }

  boolean areAllInPlace() {
    return (ofAny & COPIES) == 0;
  }

  private boolean send(int peer) {
    int bytes =
        (int)
            (toSend <= Payload.MOST_BYTES
                ? toSend
                : Math.min(toSend - sent, channel.largestFrame(peer) - PAYLOAD));
    long frame = channel.reserve(peer, PAYLOAD + bytes);
    if (frame == 0) {
      return false;
    }
    if (bytes > 0) {
      payload.write(sent, frame + PAYLOAD, bytes);
    }
    ALL.set(JAVA_LONG_UNALIGNED, frame + COLLECTIVE, collective);
    ALL.set(JAVA_LONG_UNALIGNED, frame + ARGUMENTS, arguments);
    ALL.set(JAVA_LONG_UNALIGNED, frame + LENGTH, length);
    sent += bytes;
    sending = sent < toSend;
    channel.send(peer, (sending ? MORE : 0) | ofAny, PAYLOAD + bytes);
    events.sent(peer, bytes);
    return true;
  }

  private boolean receive(Step step) {
    long frame = channel.peek(step.from());
    if (frame == 0) {
      return false;
    }
    if (ALL.get(JAVA_LONG_UNALIGNED, frame + COLLECTIVE) != collective
        || ALL.get(JAVA_LONG_UNALIGNED, frame + ARGUMENTS) != arguments
        || ALL.get(JAVA_LONG_UNALIGNED, frame + LENGTH) != length) {
      collective = DIFFERENT;
    }
    int bytes = isAgreed() ? Frame.bytes(frame) - PAYLOAD : 0;
    if (bytes > 0 && step.replaces()) {
      payload.replace(frame + PAYLOAD, received, bytes);
    } else if (bytes > 0) {
      payload.merge(frame + PAYLOAD, bytes, next == lastReceive);
    }
    received += bytes;
    receiving = (Frame.word(frame) & MORE) != 0;
    ofAny |= Frame.word(frame) & ~MORE;
    channel.release(step.from());
    return true;
  }
}
