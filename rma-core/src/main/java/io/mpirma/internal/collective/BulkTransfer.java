package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import java.lang.reflect.Array;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Sends part of an array and receives another, chunk by chunk, within a collective. */
final class BulkTransfer {
  /**
   * The elements of an array from {@code from} up to {@code to}, and the rank at their other end.
   */
  record Part(int peer, Object array, int from, int to) {
    static final Part NONE = new Part(0, new byte[0], 0, 0);

    static Part whole(int peer, Object array) {
      return new Part(peer, array, 0, Array.getLength(array));
    }
  }

  /** A long array goes through a tree in blocks, which stay in the cache and overlap its levels. */
  static final int BLOCK_BYTES = 1 << 20;

  private final Links links;
  private final ElementType type;
  private final Part out;
  private final Part in;
  private final @Nullable Reduction reduction;
  private int sent;
  private int received;

  private BulkTransfer(
      Links links, ElementType type, Part out, Part in, @Nullable Reduction reduction) {
    this.links = links;
    this.type = type;
    this.out = out;
    this.in = in;
    this.reduction = reduction;
    this.sent = out.from();
    this.received = in.from();
  }

  /** What is received is reduced into {@code in}, or without a reduction replaces it. */
  static void run(
      Agreement agreement, ElementType type, Part out, Part in, @Nullable Reduction reduction) {
    agreement.share();
    Links links = agreement.links;
    BulkTransfer transfer = new BulkTransfer(links, type, out, in, reduction);
    BooleanSupplier moved = transfer::advance;
    while (transfer.sent < out.to() || transfer.received < in.to()) {
      agreement.events.awaitedPeer = transfer.received < in.to() ? in.peer() : out.peer();
      agreement.await(moved);
    }
    agreement.await(links::isFlushed);
    agreement.events.sent(out.peer(), (long) (out.to() - out.from()) * type.bytes);
  }

  private boolean advance() {
    boolean gave = sent < out.to() && send(links.to(out.peer()));
    boolean took = received < in.to() && receive(links.to(in.peer()));
    return links.polled(gave || took);
  }

  private boolean send(Link link) {
    int count = chunk(link, out.to() - sent);
    long chunk = link.reserve(out.peer(), count * type.bytes);
    if (chunk != 0) {
      type.write(out.array(), sent, count, chunk);
      link.send(out.peer(), count * type.bytes);
      sent += count;
    }
    return chunk != 0;
  }

  private boolean receive(Link link) {
    int count = chunk(link, in.to() - received);
    int next = chunk(link, in.to() - received - count);
    long chunk = link.poll(in.peer(), count * type.bytes, next * type.bytes);
    if (chunk == 0) {
      return false;
    }
    if (reduction == null) {
      type.read(chunk, in.array(), received, count);
    } else {
      Arithmetic.combine(type, reduction, chunk, in.array(), received, count);
    }
    link.release(in.peer());
    received += count;
    return true;
  }

  private int chunk(Link link, int left) {
    return Math.min(left, link.chunkBytes() / type.bytes);
  }
}
