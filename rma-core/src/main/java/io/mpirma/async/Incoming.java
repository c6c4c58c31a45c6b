package io.mpirma.async;

import io.mpirma.internal.ffi.InFlight;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Probe.Arrival;

/** Matched messages on their way in. Those of one source and tag complete in order. */
final class Incoming {
  final InFlight flights = new InFlight();

  private final Meter meter;
  private final Queues<Flight> unfinished = new Queues<>();

  Incoming(Meter meter) {
    this.meter = meter;
  }

  /** A small message can overtake a large one, and then waits here for it. */
  private static final class Flight {
    final Runnable finish;
    boolean landed;

    Flight(Runnable finish) {
      this.finish = finish;
    }
  }

  /** Returns false, having failed the receive, if it cannot take the message. */
  <T> boolean start(Receive<T> receive, Arrival message) {
    Receive.Landing<T> landing;
    long address;
    try {
      landing = receive.landing(message);
      address = landing.buffer().address();
    } catch (RuntimeException | OutOfMemoryError e) {
      receive.fail(e, true);
      return false;
    }
    Flight flight =
        new Flight(
            () -> {
              landing.buffer().copyOut();
              landing.buffer().free();
              meter.received(message.source(), message.bytes());
              receive.succeed(landing.result());
            });
    unfinished.add(message.source(), message.tag(), flight);
    flights.receive(address, message, () -> landed(flight, message.source(), message.tag()));
    return true;
  }

  /** Receives a message for nobody, which lets its send complete. */
  void discard(Arrival message) {
    long address = Memory.allocate(message.bytes());
    flights.receive(address, message, () -> Memory.free(address));
  }

  private void landed(Flight flight, int source, int tag) {
    flight.landed = true;
    Flight first;
    while ((first = unfinished.first(source, tag)) != null && first.landed) {
      unfinished.remove(source, tag, first);
      first.finish.run();
    }
  }
}
