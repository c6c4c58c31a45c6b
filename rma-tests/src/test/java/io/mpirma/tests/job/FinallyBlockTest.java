package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a rank does in a {@code finally} block neither hides its exception nor hangs the job. */
class FinallyBlockTest {
  private static void throwOrSleep(Communicator world) throws InterruptedException {
    if (world.rank() == 1) {
      throw Cause.now();
    }
    Thread.sleep(60_000);
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aCollectiveDoesNotKeepTheJobFromEnding() {
    Cause.assertEndsTheJob(
        Job.of(2),
        () -> {
          Mpi mpi = Mpi.init();
          Runtime.getRuntime().addShutdownHook(new Thread(mpi::close));
          try {
            throwOrSleep(mpi.world());
          } finally {
            mpi.world().barrier();
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aJoinDoesNotKeepTheJobFromEnding() {
    Cause.assertEndsTheJob(
        Job.of(2),
        () -> {
          try (Mpi mpi = Mpi.init();
              ProgressEngine engine = ProgressEngine.start(mpi.world())) {
            try {
              throwOrSleep(mpi.world());
            } finally {
              engine.receive(0, 0).join();
            }
          } catch (InterruptedException _) {
            System.out.println("a handler of another type does not count");
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void neitherFinalizingNorAHookThatJoinsMainKeepsTheJobFromEnding() {
    assumeTrue(Setup.isAll(), "needs root and MPICH, as scripts/test --all has");
    Cause.assertEndsTheJob(
        Job.of(2).on("mpich-hosts"), // Its launcher must be told to end the other host.
        () -> {
          MpiLibrary.load();
          Environment.init();
          Thread main = Thread.currentThread();
          Runtime.getRuntime()
              .addShutdownHook(
                  new Thread(new FutureTask<>(() -> main.join(Duration.ofMinutes(1)))));
          try {
            throwOrSleep(Mpi.init().world());
          } finally {
            Environment.finish();
          }
        });
  }

  /** The first barrier must wait for the slow peer, and the second for one that never comes. */
  @Test
  @Tag(Setup.LONG)
  void anExceptionThatMayBeCaughtIsShownAndEndsTheJobOnlyOnceItIsNot() {
    Run.Result result =
        Job.of(2)
            .within(30)
            .run(
                () -> {
                  Communicator world = Mpi.init().world();
                  try {
                    try {
                      if (world.rank() == 1) {
                        throw Cause.now();
                      }
                      Thread.sleep(2_500);
                    } finally {
                      world.barrier();
                    }
                    Thread.sleep(60_000);
                  } catch (ArithmeticException e) {
                    System.out.println("caught");
                    if (world.rank() == 1) {
                      throw e;
                    }
                  } finally {
                    world.barrier();
                  }
                });
    assertThat(result.assertFailure("goes on waiting", "ends the job").out()).contains("caught");
    assertThat(result.err()).containsSubsequence("FinallyBlockTest.java", Cause.TEXT, Cause.TEXT);
  }

  @Test
  @Tag(Setup.LONG)
  void aDyingRankMayTakeItsTimeOverWorkOfItsOwn() {
    Run.Result result =
        Job.of(2)
            .within(30)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    throwOrSleep(mpi.world());
                  } finally {
                    Thread.sleep(1_500);
                    System.out.println("saved");
                  }
                });
    assertThat(result.assertFailure(Cause.TEXT).out()).contains("saved");
  }

  @Test
  @Tag(Setup.LONG)
  void aMismatchCarriesTheExceptionThatItReplaces() {
    Cause.assertEndsTheJob(
        Job.of(2),
        () -> {
          try (Mpi mpi = Mpi.init()) {
            try {
              if (mpi.world().rank() == 1) {
                throw Cause.now();
              }
              Window.allocate(mpi.world(), RmaElement.INT64, 1).close();
            } finally {
              mpi.world().barrier();
            }
          }
        });
  }

  @Test
  void aFailedCloseCarriesTheExceptionThatItReplaces() {
    Ranks.run(
        2,
        world -> {
          RuntimeException cause = new ArithmeticException("before the receive");
          ProgressEngine inFinally = withUnreceivedSend(world);
          assertThatThrownBy(
                  () -> {
                    try {
                      throw cause;
                    } finally {
                      inFinally.close();
                    }
                  })
              .hasMessageContaining("never received")
              .satisfies(it -> assertThat(it.getSuppressed()).containsExactly(cause));

          assertThatThrownBy(
                  () -> {
                    try (ProgressEngine _ = withUnreceivedSend(world)) {
                      throw cause;
                    }
                  })
              .isSameAs(cause);
          assertThat(cause.getSuppressed()[0].getSuppressed()).as("no cycle").isEmpty();
        });
  }

  @Test
  void differingArgumentsCarryTheExceptionThatTheyReplace() {
    Ranks.run(
        2,
        world -> {
          RuntimeException cause = new ArithmeticException("before the length was set");
          assertThatThrownBy(
                  () -> {
                    try {
                      throw cause;
                    } finally {
                      world.broadcast(RmaElement.INT32, 0, new int[1 + world.rank()]);
                    }
                  })
              .isInstanceOf(IllegalArgumentException.class)
              .satisfies(it -> assertThat(it.getSuppressed()).containsExactly(cause));
        });
  }

  private static ProgressEngine withUnreceivedSend(Communicator world) {
    ProgressEngine engine = ProgressEngine.start(world);
    var _ = engine.send(1 - world.rank(), 0, new byte[1]);
    return engine;
  }
}
