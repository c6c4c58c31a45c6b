package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A close that an exception caused holds back neither the exception nor a job that catches it. */
class UnwindingTest {

  @Test
  void theJobEndsWhileCallbacksKeepTheEngineFromDraining() {
    Cause.assertEndsTheJob(
        Job.of(2),
        () -> {
          try (Mpi mpi = Mpi.init();
              ProgressEngine engine = ProgressEngine.start(mpi.world())) {
            echo(engine, 1 - mpi.world().rank());
            Cause.throwOn(1, mpi.world());
          }
        });
  }

  private static void echo(ProgressEngine engine, int peer) {
    var _ = engine.receive(peer, 0).thenRun(() -> echo(engine, peer));
    var _ = engine.send(peer, 0, new byte[0]);
  }

  /** Rank 0 throws too, since its receiver has closed. */
  @Test
  void aPeerThatFailsBecauseOfTheCloseDoesNotHideTheCause() {
    Cause.assertEndsTheJob(
        Job.of(3),
        () -> {
          Mpi mpi = Mpi.init();
          Ring ring = Ring.safe(mpi.world(), List.of(new Lane(0, 1, 1, 8)));
          switch (mpi.world().rank()) {
            case 0 -> {
              while (true) {
                ring.send(1, new byte[8]);
              }
            }
            case 1 -> {
              try (ring) {
                Cause.throwOn(1, mpi.world());
              }
            }
            default -> mpi.world().barrier();
          }
        });
  }

  /** Rank 0 is slow, and then goes on only once rank 1 has got past its closes. */
  @Test
  @Tag(Setup.MATRIX)
  void aRankThatCatchesItGoesOnWhileItsClosesArePending() {
    Ranks.run(
        2,
        world -> {
          byte[] halo = new byte[1];
          try (Window.OfLong flags = Window.allocate(world, RmaElement.INT64, 2)) {
            try (ProgressEngine engine = ProgressEngine.start(world);
                Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
                Exchange exchange =
                    Exchange.builder(engine)
                        .send(1 - world.rank(), 0, MemorySegment.ofArray(new byte[] {7}))
                        .receive(1 - world.rank(), 0, MemorySegment.ofArray(halo))
                        .build()) {
              if (world.rank() == 1) {
                exchange.start();
                throw new ArithmeticException("caught");
              }
              awaitFlag(flags, 0);
              assertThat(window.fetchAdd(1, 0, 1)).as("rank 1 is still served").isZero();
              exchange.start();
            } catch (ArithmeticException _) {
              flags.put(0, 0, 1);
            }
            if (world.rank() == 0) {
              flags.put(1, 1, 1);
            }
            awaitFlag(flags, 1);
          }
          assertThat(world.allGather(halo[0])).containsExactly(7, 0);
        });
  }

  private static void awaitFlag(Window.OfLong flags, int rank) throws InterruptedException {
    while (flags.get(rank, rank) == 0) {
      Thread.sleep(1);
    }
  }

  @Test
  void wrappingACommunicatorWaitsLikeAnyCollective() {
    Job.of(2)
        .within(30)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                System.setProperty("io.mpirma.closeTimeout", "0.3");
                Thread.sleep(1_500L * mpi.world().rank());
                Communicator.fromHandle(mpi.world().handle()).close();
              }
            })
        .assertFailure("still waiting in Communicator.fromHandle() for its peers and gives up");
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aShutdownHookMayCloseMpi() {
    Run.Result result =
        Job.of(2)
            .within(30)
            .run(
                () -> {
                  Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                  Runtime.getRuntime()
                      .addShutdownHook(
                          new Thread(
                              () -> {
                                LockSupport.parkNanos(200_000_000); // After the library's own hook.
                                window.close();
                                mpi.close();
                              }));
                });
    assertThat(result.assertSuccess().err()).doesNotContain("mpi-rma:", "WARNING");
  }
}
