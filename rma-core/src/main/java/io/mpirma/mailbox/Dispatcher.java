package io.mpirma.mailbox;

import io.mpirma.internal.codec.Encoding;
import io.mpirma.internal.codec.Input;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.message.Buckets;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.MessageLayer;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The work of a mailbox's thread: gathers what it sends, runs the handler, and drains. Once the
 * handler has thrown, nothing more is handled.
 */
final class Dispatcher {
  /** Handlers run after so many messages are decoded, so that their cache misses overlap. */
  private static final int AHEAD = 128;

  // Beside the endpoint's own counts.
  private static final int WAITING = 0;
  private static final int FAILED = 1;

  /** The program's handler, without its types. */
  interface Receiver {
    void receive(int source, Object message);
  }

  final Shipments shipments;
  final Buckets buckets;
  long sentBytes;

  /** What the handler threw. */
  volatile @Nullable Throwable thrown;

  private final Encoding encoding;
  private final Receiver receiver;
  private final Agreement agreement;
  private final BiConsumer<BooleanSupplier, Awaited> wait;
  private final Trace trace;
  private final String name;
  private final ProgramCode code = ProgramCode.ofThisThread();
  private final Queue<Shipments.Arrival> arrivals = new ArrayDeque<>();
  private final Input input = new Input();

  /** A poll ships past back pressure, since a peer may wait for that. The next send pays for it. */
  private boolean isAhead;

  /** Within a collective. {@code wait} waits for a peer, or throws. */
  Dispatcher(
      MessageLayer layer,
      Agreement agreement,
      BiConsumer<BooleanSupplier, Awaited> wait,
      Trace trace,
      String name,
      Encoding encoding,
      Receiver receiver) {
    this.buckets = new Buckets(agreement.size());
    this.shipments = new Shipments(layer, name, buckets.size);
    this.agreement = agreement;
    this.wait = wait;
    this.trace = trace;
    this.name = name;
    this.encoding = encoding;
    this.receiver = receiver;
  }

  void send(int rank, Object message) {
    Buckets.Bucket bucket = buckets.of(rank);
    // First, so that a send which throws has sent nothing.
    if (isFull(bucket) || isAhead) {
      makeRoom(bucket);
    }
    encoding.encode(bucket.items, message);
    bucket.count++;
  }

  private boolean isFull(Buckets.Bucket bucket) {
    return Math.max(bucket.items.end, bucket.count) >= buckets.size;
  }

  private void makeRoom(Buckets.Bucket bucket) {
    // The handlers may fill it again, or ship it.
    do {
      if (isFull(bucket)) {
        ship(bucket, code.isRunning);
      }
      if (code.isRunning) {
        return;
      } else if (!handleArrivals() && !shipments.hasRoom()) {
        wait.accept(() -> handleArrivals() || shipments.hasRoom(), heldBack(bucket.peer));
      }
      rethrow();
      isAhead = !shipments.hasRoom();
    } while (isAhead || isFull(bucket));
  }

  private Awaited heldBack(int peer) {
    return new Awaited(
        agreement.rank(),
        () -> "for owners to handle what it has sent to " + name,
        () -> " (the mailbox holds its " + shipments.allowance + " of unhandled messages)",
        () -> trace.inWorld(peer));
  }

  private void ship(Buckets.Bucket bucket, boolean byHandlers) {
    int bytes = bucket.items.end;
    try {
      Span span = trace.begin(Trace.Kind.TRANSFER);
      shipments.ship(bucket, byHandlers);
      buckets.clear(bucket);
      if (bucket.peer != agreement.rank()) {
        span.end("messages", bucket.peer, bytes);
        sentBytes += bytes;
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Returns whether there was anything to ship. */
  private boolean shipGathered(boolean byHandlers) {
    boolean any = false;
    for (Buckets.Bucket bucket : buckets.used()) {
      if (bucket.count > 0) {
        ship(bucket, byHandlers);
        any = true;
      }
    }
    return any;
  }

  /** Inside a handler it only ships. */
  void poll() {
    isAhead |= shipGathered(code.isRunning) && !shipments.hasRoom();
    if (!code.isRunning && handleArrivals()) {
      rethrow();
      var _ = shipGathered(true);
    }
  }

  /** Only those that have come so far. Returns whether there were any. */
  private boolean handleArrivals() {
    try {
      shipments.takeArrivals(arrivals);
      boolean any = !arrivals.isEmpty();
      for (Shipments.Arrival next; (next = arrivals.poll()) != null; shipments.handled(next)) {
        if (thrown == null) {
          handle(next);
        }
      }
      if (thrown != null) {
        shipments.discard(0);
      }
      return any;
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private void handle(Shipments.Arrival arrival) {
    Input in = input.of(arrival.bytes(), arrival.length());
    int source = arrival.source();
    code.isRunning = true;
    try {
      for (int left = arrival.count(); left > 0; left -= AHEAD) {
        int count = Math.min(left, AHEAD);
        // A new array is as young as its messages, so storing them costs the collector nothing.
        Object[] messages = new Object[count];
        for (int i = 0; i < count; i++) {
          messages[i] = encoding.decode(in);
        }
        for (Object message : messages) {
          receiver.receive(source, message);
        }
      }
    } catch (Throwable e) {
      thrown = e;
    } finally {
      code.isRunning = false;
    }
  }

  void rethrow() {
    Throwable cause = thrown;
    if (cause instanceof Error error) {
      throw error;
    } else if (cause != null) {
      throw cause instanceof RuntimeException e ? e : new UndeclaredThrowableException(cause);
    }
  }

  /**
   * Within a collective, of which no round has run. Returns whether no rank's handler has thrown.
   * Handlers run only before a sum, which no rank can leave before all have entered it. So they
   * never see a message that was sent after the drain.
   */
  boolean drain(long word) {
    Endpoint endpoint = shipments.endpoint;
    while (true) {
      while (work()) {}
      agreement.meetWhile(word, this::work);
      boolean still =
          endpoint.settle(
              () -> new long[] {shipments.waiting() + gathered(), thrown == null ? 0 : 1});
      if (endpoint.sumOf(FAILED) > 0 || (still && endpoint.sumOf(WAITING) == 0)) {
        return endpoint.sumOf(FAILED) == 0;
      }
    }
  }

  /** Buckets that are not full go only when there is nothing to handle, and so can fill. */
  private boolean work() {
    try {
      return thrown == null && (handleArrivals() || shipGathered(true));
    } catch (IllegalStateException e) {
      thrown = e; // The limit of what handlers send.
      return false;
    }
  }

  long gathered() {
    return buckets.used().stream().mapToLong(bucket -> bucket.count).sum();
  }
}
