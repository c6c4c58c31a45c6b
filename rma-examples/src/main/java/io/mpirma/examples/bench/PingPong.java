package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * A 4-byte count goes back and forth, growing by 1 on each hop, so that its end value checks it.
 */
public final class PingPong {
  private final Bench bench;
  private final int peer;
  private final RoundTrips trips;

  private PingPong(Bench bench) {
    this.bench = bench;
    this.peer = 1 - bench.rank();
    this.trips = new RoundTrips(bench, "pingpong");
  }

  /** With a count of 0, makes 250,000 round trips, or 5,000 over a network. */
  public static void run(Bench bench, int count) {
    bench.requireTwoRanks();
    boolean shared = Windows.canShare(bench.world());
    int total = count > 0 ? count : bench.quick() ? 20 : shared ? 250_000 : 5_000;
    List<Lane> lanes =
        List.of(new Lane(0, 1, 64, Integer.BYTES), new Lane(1, 0, 64, Integer.BYTES));
    try (Arena arena = Arena.ofShared();
        Window<int[]> window = Windows.allocate(bench.world(), RmaElement.INT32, 1, shared);
        Ring ring = Ring.safe(bench.world(), lanes);
        ProgressEngine engine = ProgressEngine.start(bench.world())) {
      PingPong game = new PingPong(bench);
      List<Ball> balls =
          Stream.generate(() -> new Ball(arena.allocate(JAVA_INT))).limit(3).toList();
      game.byWindow(window, balls.get(0));
      game.byRing(ring, balls.get(1));
      game.trips.add("engine", times -> game.new Rally(engine, balls.get(2), times).play());
      game.trips.addC(Integer.BYTES, false).run(total);
      balls.forEach(ball -> ball.check(bench.rank()));
      bench
          .report()
          .table(
              "ping-pong, one way",
              Windows.pathOf(window) + "; " + total + " round trips; C: MPI_Send and MPI_Recv");
      report(bench, game.trips);
    }
  }

  /** The count. */
  private static final class Ball {
    final MemorySegment host;
    private int caught;

    Ball(MemorySegment host) {
      this.host = host;
    }

    MemorySegment toThrow() {
      host.set(JAVA_INT, 0, host.get(JAVA_INT, 0) + 1);
      return host;
    }

    void caught() {
      caught++;
    }

    void check(int rank) {
      Bench.check(caught > 0 && host.get(JAVA_INT, 0) == 2 * caught, "ping-pong on rank " + rank);
    }
  }

  private void byWindow(Window<int[]> window, Ball ball) {
    int[] seen = new int[1];
    Runnable receive =
        () -> {
          int last = seen[0];
          for (int idle = 0; seen[0] == last; Spin.pause(idle++)) {
            window.readLocalVolatile(0, seen);
          }
          ball.host.set(JAVA_INT, 0, seen[0]);
          ball.caught();
        };
    Window.OfInt scalars = (Window.OfInt) window;
    trips.add("window", () -> scalars.put(peer, 0, ball.toThrow().get(JAVA_INT, 0)), receive);
  }

  private void byRing(Ring ring, Ball ball) {
    Ring.Handler handler =
        (origin, sequence, data, length) -> {
          MemorySegment.copy(data, 0, ball.host, ValueLayout.JAVA_BYTE, 0, length);
          if (sequence % 16 == 0) {
            ring.ack(origin, sequence);
          }
        };
    Runnable receive =
        () -> {
          for (int idle = 0; ring.poll(handler) == 0; idle++) {
            Spin.pause(idle);
          }
          ball.caught();
        };
    trips.add("ring", () -> ring.send(peer, ball.toThrow()), receive);
  }

  /** Round trips in which each receive's callback makes the next hop. */
  private final class Rally {
    private final ProgressEngine engine;
    private final Ball ball;
    private final int times;
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();

    Rally(ProgressEngine engine, Ball ball, int times) {
      this.engine = engine;
      this.ball = ball;
      this.times = times;
    }

    void play() {
      trip(0);
      over.join();
    }

    private void trip(int i) {
      trips.mark(i);
      if (i == times) {
        over.complete(true);
        return;
      }
      if (bench.rank() == 0) {
        hop();
      }
      var _ =
          engine
              .receive(peer, 0, ball.host)
              .thenRun(
                  () -> {
                    ball.caught();
                    if (bench.rank() == 1) {
                      hop();
                    }
                    trip(i + 1);
                  })
              .whenComplete(
                  (_, failure) -> {
                    if (failure != null) {
                      over.completeExceptionally(failure);
                    }
                  });
    }

    /** From an array, which the engine copies, so that the ball is free for the next receive. */
    private void hop() {
      var _ = engine.send(peer, 0, ball.toThrow().toArray(ValueLayout.JAVA_BYTE));
    }
  }

  static void report(Bench bench, RoundTrips trips) {
    for (String name : trips.medians().contenders()) {
      bench
          .report()
          .row(name, Integer.BYTES)
          .set("median ns", trips.medians().nanos(name))
          .set("99% ns", trips.tails().nanos(name))
          .set("median/C", trips.medians().ratio(name, "C"));
    }
  }
}
