package io.mpirma.tests.async;

import static io.mpirma.tests.async.MessageTest.number;
import static io.mpirma.tests.async.MessageTest.numberIn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class CallbackTest {
  /** Rank 1's callback keeps its progress thread, so nobody serves the get. */
  @Test
  @Tag(Setup.LONG)
  void closeTimeoutEndsACallbacksWaitForAPeer() {
    Marker blocked = new Marker();
    Marker gaveUp = new Marker();
    Run.Result result =
        Job.of(2)
            .property("io.mpirma.direct", false)
            .within(30)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      var grid = GlobalGrid.builder(RmaElement.INT64, 8).build(mpi.world());
                      var engine = ProgressEngine.start(mpi.world())) {
                    int rank = mpi.world().rank();
                    Runnable block =
                        () -> {
                          blocked.set();
                          gaveUp.await();
                        };
                    Runnable read = () -> grid.get(grid.box(1), new long[4]);
                    var callback = engine.receive(rank, 0).thenRun(rank == 0 ? read : block);
                    if (rank == 0) {
                      blocked.await();
                      System.setProperty("io.mpirma.closeTimeout", "0.3");
                    }
                    var _ = engine.send(rank, 0, new byte[0]);
                    if (rank == 0) {
                      IO.println(catchThrowable(callback::join));
                      System.clearProperty("io.mpirma.closeTimeout");
                      gaveUp.set();
                    }
                    gaveUp.await();
                  }
                });
    assertThat(result.out()).as("%s", result).contains("to serve its operation", "gives up");
  }

  /** Each rank adds 1 to the token and passes it on, {@code laps} times. */
  private static void relay(
      Communicator world, ProgressEngine engine, int laps, AtomicInteger seen) {
    int last = world.size() - 1;
    var _ =
        engine
            .receive((world.rank() + last) % world.size(), 0)
            .thenAccept(
                token -> {
                  seen.set(numberIn(token));
                  if (laps > 1) {
                    relay(world, engine, laps - 1, seen);
                  }
                  if (laps > 1 || world.rank() != 0) {
                    var _ =
                        engine.send((world.rank() + 1) % world.size(), 0, number(seen.get() + 1));
                  }
                });
  }

  private static void passToken(int laps, boolean quiesce) {
    Ranks.run(
        4,
        world -> {
          AtomicInteger seen = new AtomicInteger();
          int expected = world.rank() == 0 ? 4 * laps : 4 * (laps - 1) + world.rank();
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            relay(world, engine, laps, seen);
            if (world.rank() == 0) {
              var _ = engine.send(1, 0, number(1));
            }
            if (quiesce) {
              engine.quiesce();
              assertThat(seen).hasValue(expected);
            }
          }
          assertThat(seen).hasValue(expected);
        });
  }

  @Test
  void aTokenGoesRoundAThousandTimesWithQuiesceAsTheOnlyWait() {
    passToken(1_000, true);
  }

  @Test
  void closeDrainsWhatCallbacksSubmit() {
    passToken(50, false);
  }

  /** A callback that takes its time, and then passes a message to its own rank. */
  private static void slowlySubmit(ProgressEngine engine, long millis, AtomicInteger delivered) {
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
    var _ = engine.receive(0, 9).thenRun(delivered::incrementAndGet);
    var _ = engine.send(0, 9, new byte[0]);
  }

  @Test
  void aCallbackThatThrowsOrBlocksHarmsNoOtherRequest() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Delivery> later = engine.receive(0, 2);
            List<Runnable> blockers =
                List.of(
                    later::join,
                    later.thenApply(Delivery::tag)::join,
                    CompletableFuture.allOf(later)::join,
                    engine::quiesce,
                    engine::close,
                    world::barrier);
            for (Runnable blocker : blockers) {
              assertThatThrownBy(runOnEngine(engine, blocker)::join)
                  .hasMessageContaining("would block the progress thread");
            }
            assertThatThrownBy(
                    runOnEngine(engine, () -> Integer.parseInt("")).toCompletableFuture()::join)
                .hasCauseInstanceOf(NumberFormatException.class);
            var _ = engine.send(0, 2, number(9));
            assertThat(numberIn(later.join())).isEqualTo(9);
          }
        });
  }

  static CompletableFuture<Void> runOnEngine(ProgressEngine engine, Runnable callback) {
    CompletableFuture<Void> stage = engine.receive(0, 1).thenRun(callback);
    var _ = engine.send(0, 1, new byte[0]);
    return stage;
  }

  @Test
  void quiesceWaitsForACallbackOnTheProgressThreadAndForNoOther() {
    Ranks.run(
        1,
        world -> {
          AtomicInteger delivered = new AtomicInteger();
          Semaphore quiesced = new Semaphore(0);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Delivery> cancelled = engine.receive(0, 0);
            var _ = cancelled.whenComplete((_, _) -> quiesced.acquireUninterruptibly());
            Threads canceller = Threads.start(Thread.ofPlatform(), 1, _ -> cancelled.cancel(false));
            var _ = runOnEngine(engine, () -> slowlySubmit(engine, 100, delivered));
            engine.quiesce();
            assertThat(delivered).hasValue(1);
            quiesced.release();
            canceller.join();
          }
        });
  }
}
