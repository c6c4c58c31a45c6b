package io.mpirma.async;

import io.mpirma.internal.ffi.InFlight;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.window.Buffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Matched messages on their way in. Those of one source and tag complete in order. */
final class Incoming {
  final InFlight flights = new InFlight();
  private final Meter meter;
  private final Queues<Landing<?>> unfinished = new Queues<>();

  /** MPI may copy a whole message as it is given the receive, so only a real pass does that. */
  private final Queue<Runnable> unstarted = new ArrayDeque<>();

  Incoming(Meter meter) {
    this.meter = meter;
  }

  /** A small message can overtake a large one, and then waits here for it. */
  private final class Landing<T> {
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

    void finish() {
      meter.received(message.source, message.bytes);
      Buffer buffer = receive.buffer();
      try {
        if (buffer != null) {
          buffer.copyOut();
        }
        receive.succeed(result);
      } catch (IllegalStateException e) {
        receive.fail(e, true); // Its arena was closed.
      }
    }
  }

  /** Returns false, having failed the receive, if it cannot take the message. */
  <T> boolean start(Receive<T> receive, Arrival message) {
    Landing<T> landing;
    try {
      landing = new Landing<>(receive, message, receive.accept(message));
    } catch (RuntimeException | OutOfMemoryError e) {
      receive.fail(e, true);
      return false;
    }
    Buffer buffer = receive.buffer();
    if (buffer == null && unfinished.first(message.source, message.tag) == null) {
      landing.finish();
      return true;
    }
    landing.place = unfinished.add(message.source, message.tag, landing);
    landing.landed = buffer == null;
    if (buffer != null) {
      unstarted.add(
          () ->
              flights.receive(
                  buffer.address(), message.bytes, message.handle, () -> landed(landing)));
    }
    return true;
  }

  /** Receives a message for nobody, which lets its send complete. */
  void discard(int bytes, long handle) {
    long address = Memory.allocate(bytes);
    flights.receive(address, bytes, handle, () -> Memory.free(address));
  }

  /** Starts and completes what it can. Returns whether any message is, or was, under way. */
  boolean advance() {
    for (Runnable start; (start = unstarted.poll()) != null; ) {
      start.run();
    }
    return flights.test() || flights.size() > 0;
  }

  int underWay() {
    return unstarted.size() + flights.size();
  }

  private void landed(Landing<?> landing) {
    int source = landing.message.source;
    int tag = landing.message.tag;
    landing.landed = true;
    for (Landing<?> first; (first = unfinished.first(source, tag)) != null && first.landed; ) {
      unfinished.remove(source, tag, first.place);
      first.finish();
    }
  }
}
