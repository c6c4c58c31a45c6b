package io.mpirma.mailbox;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.message.Buckets;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.MessageLayer;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import io.mpirma.internal.progress.Allowance;
import io.mpirma.internal.progress.BrokenProtocol;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;

/**
 * Carries a mailbox's full buckets to their owners, where they wait for its thread. A rank may have
 * a credit of bytes waiting at each owner, and keeps the rest in native memory. The endpoint's lock
 * guards all of it.
 */
final class Shipments {
  static final long HANDLERS_LIMIT_BYTES = 4L << 30;

  private static final int ITEMS = 0;
  private static final int CREDIT = 1;
  private static final int CREDIT_BUCKETS = 8;
  private static final long SENDERS_LIMIT_BYTES = 4 << 20;

  /** What a shipment costs beside its bytes. */
  private static final int OVERHEAD_BYTES = 256;

  private static final int MOST_SPARE_ARRAYS = 16;

  /** A bucket at its owner. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  record Arrival(int source, int count, byte[] bytes, int length) {}

  final Endpoint endpoint;
  final Allowance allowance = new Allowance(SENDERS_LIMIT_BYTES);
  private final int bucketBytes;
  private final Map<Integer, Link> links = new HashMap<>();
  private final Queue<Arrival> arrived = new ArrayDeque<>();
  private final Queue<byte[]> spare = new ArrayDeque<>();

  /** Those whose memory has yet to be freed. */
  private final Set<Shipment> unsent = new HashSet<>();

  private long fromHandlers;

  /** Once nothing will be handled, what arrives is only counted. */
  private boolean discarding;

  private long discarded;

  /**
   * The way to one rank and from it. As a message, it tells that rank how much has been handled.
   */
  private static final class Link extends OutgoingMessage {
    final Queue<Shipment> waiting = new ArrayDeque<>(2);
    long shipped;
    long credited;
    long handled;
    long told;
    byte[] arriving = {};

    Link(int peer) {
      super(peer, CREDIT, Flow.ONE_WAY);
    }

    @Override
    protected void read(long offset, long to, long length) {
      told = handled;
      ALL.set(JAVA_LONG_UNALIGNED, to, told);
    }
  }

  private final class Shipment extends OutgoingMessage {
    final int length;
    final long address;
    final boolean byHandlers;
    final long place = allowance.place();

    Shipment(Buckets.Bucket bucket, boolean byHandlers) {
      super(bucket.peer, ITEMS, Flow.ONE_WAY, bucket.count);
      this.length = bucket.items.end;
      this.address = Memory.allocate(length);
      this.byHandlers = byHandlers;
      MemorySegment.copy(bucket.items.bytes, 0, ALL, JAVA_BYTE, address, length);
    }

    @Override
    protected void read(long offset, long to, long bytes) {
      MemorySegment.copy(ALL, address + offset, ALL, to, bytes);
      if (offset + bytes == length) {
        free();
      }
    }

    void free() {
      unsent.remove(this);
      Memory.free(address);
    }
  }

  /** Within a collective. */
  @SuppressWarnings(
      "methodref.receiver.bound") // Every field that the handler uses is set before it.
  Shipments(MessageLayer layer, String name, int bucketBytes) {
    this.bucketBytes = bucketBytes;
    this.endpoint = layer.open(name, this::handle, true);
  }

  private static long cost(int length) {
    return (long) length + OVERHEAD_BYTES;
  }

  /** Whether back pressure lets the program go on sending. */
  boolean hasRoom() {
    return allowance.tryHold(0, System.nanoTime());
  }

  /** It counts towards the limit of what handlers send, or else towards the allowance. */
  void ship(Buckets.Bucket bucket, boolean byHandlers) {
    endpoint.lock();
    try {
      if (byHandlers && fromHandlers >= HANDLERS_LIMIT_BYTES) {
        throw new IllegalStateException(
            "the handlers of this rank have sent their limit of %s GiB that no owner has taken; send the work in phases, with a drain() after each"
                .formatted(HANDLERS_LIMIT_BYTES >> 30));
      }
      Shipment shipment = new Shipment(bucket, byHandlers);
      if (byHandlers) {
        fromHandlers += cost(shipment.length);
      } else {
        allowance.hold(cost(shipment.length));
      }
      unsent.add(shipment);
      Link link = links.computeIfAbsent(bucket.peer, Link::new);
      link.waiting.add(shipment);
      sendWithinCredit(link);
    } finally {
      endpoint.unlock();
    }
  }

  private void sendWithinCredit(Link link) {
    while (!link.waiting.isEmpty()
        && link.shipped - link.credited < (long) CREDIT_BUCKETS * bucketBytes) {
      Shipment next = link.waiting.remove();
      link.shipped += cost(next.length);
      if (next.byHandlers) {
        fromHandlers -= cost(next.length);
      } else {
        allowance.release(cost(next.length), next.place);
      }
      if (next.length == 0) {
        next.free(); // It is never read.
      }
      endpoint.post(next.begin(next.length));
    }
  }

  private boolean handle(Piece piece) {
    Link link = links.computeIfAbsent(piece.peer, Link::new);
    if (piece.kind == CREDIT) {
      link.credited = ALL.get(JAVA_LONG_UNALIGNED, piece.in);
      sendWithinCredit(link);
      return true;
    } else if (piece.offset == 0) {
      link.arriving = arrayFor((int) piece.total);
    }
    MemorySegment.copy(ALL, JAVA_BYTE, piece.in, link.arriving, (int) piece.offset, piece.bytes);
    if (piece.isLast()) {
      arrived.add(new Arrival(piece.peer, (int) piece.word(0), link.arriving, (int) piece.total));
      link.arriving = new byte[0];
      discardIfAsked();
    }
    return true;
  }

  /** Arrays for buckets that are nearly full are used again, and so stay in the cache. */
  private byte[] arrayFor(int length) {
    if (length < bucketBytes / 2 || length > 2 * bucketBytes) {
      return new byte[length];
    }
    return spare.isEmpty() ? new byte[2 * bucketBytes] : spare.remove();
  }

  /** Takes what has come so far, in order. Each must be given to {@link #handled}. */
  void takeArrivals(Queue<Arrival> into) {
    endpoint.lock();
    try {
      for (int i = 0; i < 2 * CREDIT_BUCKETS && endpoint.poll(); i++) {}
      while (!arrived.isEmpty()) {
        into.add(arrived.remove());
      }
    } finally {
      endpoint.unlock();
    }
  }

  /** Gives its sender the credit back. */
  void handled(Arrival arrival) {
    endpoint.lock();
    try {
      if (arrival.bytes().length == 2 * bucketBytes && spare.size() < MOST_SPARE_ARRAYS) {
        spare.add(arrival.bytes());
      }
      Link link = Invariant.present(links.get(arrival.source()));
      link.handled += cost(arrival.length());
      if (link.handled - link.told >= 2L * bucketBytes) {
        endpoint.post(link.begin(Long.BYTES));
      }
    } finally {
      endpoint.unlock();
    }
  }

  /** From now on nothing is handled, and no sender is held back. {@code more} were dropped too. */
  void discard(long more) {
    endpoint.lock();
    try {
      discarding = true;
      discarded += more;
      discardIfAsked();
    } finally {
      endpoint.unlock();
    }
  }

  private void discardIfAsked() {
    while (discarding && !arrived.isEmpty()) {
      discarded += arrived.element().count();
      handled(arrived.remove());
    }
  }

  /** Under the lock: the buckets that wait here, to go or to be handled. */
  long waiting() {
    return (long) arrived.size() + unsent.size();
  }

  /** Under the lock: the messages that were dropped. */
  long discarded() {
    return discarded;
  }

  void end(boolean settled) {
    endpoint.end(settled);
    if (!BrokenProtocol.exists()) {
      List.copyOf(unsent).forEach(Shipment::free);
    }
  }
}
