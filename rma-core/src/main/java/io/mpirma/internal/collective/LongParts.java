package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Channel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Long runs of elements that this rank sends and receives within a collective. */
final class LongParts {
  /**
   * So many peers are served at once. All ranks list theirs in one order of steps, so none starves.
   */
  private static final int AT_ONCE = 8;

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
      sends.add(part(peer, elements));
      agreement.events.sent(peer, elements.bytes());
    }
    return this;
  }

  LongParts receive(int peer, Elements elements) {
    if (elements.count > 0) {
      receives.add(part(peer, elements));
    }
    return this;
  }

  private Part part(int peer, Elements elements) {
    return agreement.sharesMemoryWith(peer)
        ? new FramedPart(agreement, peer, elements)
        : new BlockPart(agreement, peer, elements);
  }

  /** What is received is reduced into its elements, and does not replace them. */
  LongParts reducing(Reduction by) {
    reduction = by;
    return this;
  }

  void run() {
    BooleanSupplier moved = this::advance;
    try {
      while (sends.size() + receives.size() + sending.size() + receiving.size() > 0) {
        agreement.await(moved);
      }
    } finally {
      sending.forEach(Part::abandon);
      receiving.forEach(Part::abandon);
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
      moved |= out ? part.send() : part.receive(reduction);
      if (part.done == part.elements.count) {
        parts.remove(i);
      }
    }
    return moved;
  }
}
