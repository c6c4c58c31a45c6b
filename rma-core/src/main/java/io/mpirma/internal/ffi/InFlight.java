package io.mpirma.internal.ffi;

import java.util.ArrayDeque;
import java.util.Queue;

/** Long sends and receives that MPI has not completed, each with what to do when it has. */
public final class InFlight {
  /** Testing all of thousands at every pass would all but stop them. */
  private static final int TESTS = 8;

  private record Flight(long request, Runnable then) {}

  private final Queue<Flight> flights = new ArrayDeque<>();

  public int size() {
    return flights.size();
  }

  public void send(long from, long bytes, long rank, long tag, long comm, Runnable then) {
    Requests.send(from, bytes, rank, tag, comm, false, add(then));
  }

  public void receive(long to, long bytes, long rank, long tag, long comm, Runnable then) {
    Requests.receive(to, bytes, rank, tag, comm, add(then));
  }

  private long add(Runnable then) {
    long request = Memory.allocate(2 * Long.BYTES);
    flights.add(new Flight(request, then));
    return request;
  }

  /** Tests a few in turn, and runs the actions of those that are complete. */
  public void test() {
    for (int i = Math.min(TESTS, flights.size()); i > 0; i--) {
      Flight flight = flights.remove();
      if (Requests.test(flight.request(), flight.request() + Long.BYTES)) {
        Memory.free(flight.request());
        flight.then().run();
      } else {
        flights.add(flight);
      }
    }
  }
}
