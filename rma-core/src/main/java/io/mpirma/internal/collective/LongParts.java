package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Long runs of elements that this rank sends and receives, frame by frame, within a collective. */
final class LongParts {
  /**
   * So many peers are served at once. All ranks list theirs in one order of steps, so none starves.
   */
  private static final int AT_ONCE = 8;

  private static final class Part {
    final int peer;
    final Elements elements;
    long done;

    Part(int peer, Elements elements) {
      this.peer = peer;
      this.elements = elements;
    }
  }

  private final Agreement agreement;
  private final Channel channel;
  private final Queue<Part> sends = new ArrayDeque<>();
  private final Queue<Part> receives = new ArrayDeque<>();
  private final List<Part> sending = new ArrayList<>();
  private final List<Part> receiving = new ArrayList<>();

  private @Nullable Reduction reduction;

  LongParts(Agreement agreement) {
    this.agreement = agreement;
    this.channel = agreement.channel;
  }

  LongParts send(int peer, Elements elements) {
    if (elements.count > 0) {
      sends.add(new Part(peer, elements));
      agreement.events.sent(peer, elements.bytes());
    }
    return this;
  }

  LongParts receive(int peer, Elements elements) {
    if (elements.count > 0) {
      receives.add(new Part(peer, elements));
    }
    return this;
  }

  /** What is received is reduced into its elements, and does not replace them. */
  LongParts reducing(Reduction by) {
    reduction = by;
    return this;
  }

  void run() {
    BooleanSupplier moved = this::advance;
    while (sends.size() + receives.size() + sending.size() + receiving.size() > 0) {
      agreement.await(moved);
    }
    agreement.await(channel::flush);
  }

  private boolean advance() {
    while (sending.size() < AT_ONCE && !sends.isEmpty()) {
      sending.add(sends.remove());
    }
    while (receiving.size() < AT_ONCE && !receives.isEmpty()) {
      receiving.add(receives.remove());
    }
    agreement.events.awaitedPeer = (receiving.isEmpty() ? sending : receiving).getFirst().peer;
    boolean gave = advance(sending, true);
    return advance(receiving, false) || gave;
  }

  private boolean advance(List<Part> parts, boolean out) {
    boolean moved = false;
    for (int i = parts.size() - 1; i >= 0; i--) {
      Part part = parts.get(i);
      moved |= out ? sendFrame(part) : receiveFrame(part);
      if (part.done == part.elements.count) {
        parts.remove(i);
      }
    }
    return moved;
  }

  private boolean sendFrame(Part part) {
    int width = part.elements.type.bytes;
    int count =
        (int) Math.min(part.elements.count - part.done, channel.largestFrame(part.peer) / width);
    long frame = channel.reserve(part.peer, count * width);
    if (frame != 0) {
      part.elements.read(part.done, count, frame);
      channel.send(part.peer, 0, count * width);
      part.done += count;
    }
    return frame != 0;
  }

  private boolean receiveFrame(Part part) {
    long frame = channel.peek(part.peer);
    if (frame != 0) {
      int count = Frame.bytes(frame) / part.elements.type.bytes;
      Reduction by = reduction;
      if (by == null) {
        part.elements.write(frame, part.done, count);
      } else {
        part.elements.combine(by, frame, part.done, count, agreement.scratch);
      }
      channel.release(part.peer);
      part.done += count;
    }
    return frame != 0;
  }
}
