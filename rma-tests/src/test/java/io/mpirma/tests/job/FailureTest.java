package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Hooks;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A failing rank tells its peers, all of them finish their own work, and the status is the
 * program's.
 */
@Tag(Setup.FAULTS)
@Execution(ExecutionMode.CONCURRENT)
@Tag(Setup.LONG)
class FailureTest {
  /** A late rank goes on only once it has said this, by when a peer has long got to its end. */
  private static final String AWAITED = "the job waits for rank ";

  /** Rank 0 polls, and is slow to save. Rank 2 is in another collective, and has a slow hook. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyRankIsToldAndItsHandlersAndHooksRun(boolean late) {
    Marker handlerIsAwaited = new Marker();
    Marker hookIsAwaited = new Marker();
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(3),
            () -> {
              handlerIsAwaited.setWhenSaid(AWAITED + 0);
              hookIsAwaited.setWhenSaid(AWAITED + 2);
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                Communicator world = mpi.world();
                int rank = world.rank();
                Hooks.add(
                    () -> {
                      if (late && rank == 2) {
                        hookIsAwaited.await();
                      }
                      System.out.println("hook " + rank);
                    });
                window.put(world.rank(), 0, 40 + world.rank());
                Executors.newFixedThreadPool(1).execute(() -> {}); // It would keep the JVM alive.
                try {
                  world.barrier(); // Or the news could overtake a slow rank's put.
                  Cause.throwOn(1, world);
                  while (world.rank() == 0) {
                    window.get(1, 0);
                  }
                  world.barrier();
                } catch (RankFailedException e) {
                  if (late && rank == 0) {
                    handlerIsAwaited.await();
                  }
                  long[] own = new long[1];
                  window.readLocal(0, own);
                  System.out.println("saved " + own[0] + " as " + e.rank() + " failed");
                  throw e;
                }
              }
            });
    assertThat(result.out())
        .contains("saved 40 as 1 failed", "saved 42 as 1 failed", "hook 0", "hook 1", "hook 2");
    if (late) {
      assertThat(result.err()).contains(AWAITED + 0, AWAITED + 2);
    }
  }

  /** Rank 0 would otherwise poll for ever. */
  @ParameterizedTest
  @CsvSource({"false, 0", "true, 0", "false, 75", "true, 75"})
  void aProgramThatCatchesItOutsideItsMpiBlockChoosesTheStatus(boolean late, int status) {
    Marker awaited = new Marker();
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  awaited.setWhenSaid(AWAITED + 0);
                  try (Mpi mpi = Mpi.init();
                      ProgressEngine engine = ProgressEngine.start(mpi.world());
                      Window.OfLong flag = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                    var _ = engine.send(1 - mpi.world().rank(), 0, new byte[1 << 20]);
                    Cause.throwOn(1, mpi.world());
                    if (late) {
                      awaited.await();
                    }
                    while (flag.get(0, 0) == 0) {
                      Thread.sleep(1);
                    }
                  } catch (RankFailedException e) {
                    System.out.println("told of " + e.rank());
                  } catch (ArithmeticException _) {
                    if (status != 0) {
                      System.exit(status);
                    }
                  }
                });
    assertThat(result.assertStatus(status).out()).contains("told of 1");
  }

  /** The hook cannot close MPI with rank 0, which never comes. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailingExitIsAFailureAndKeepsItsStatus(boolean late) {
    Marker awaited = new Marker();
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  awaited.setWhenSaid(AWAITED + 0);
                  Mpi mpi = Mpi.init();
                  Hooks.add(mpi::close);
                  Window.OfLong flag = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                  if (mpi.world().rank() == 1) {
                    System.exit(2 + mpi.world().size());
                  }
                  if (late) {
                    awaited.await();
                  }
                  while (flag.get(1, 0) == 0) {
                    Thread.sleep(1);
                  }
                });
    assertThat(result.assertStatus(4).err())
        .contains(
            "System.exit(4) at " + FailureTest.class.getName(), "RankFailedException: rank 1");
  }
}
