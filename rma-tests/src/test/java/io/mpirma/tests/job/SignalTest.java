package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalGrid;
import io.mpirma.tests.rig.Hooks;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A signal asks the job to stop, and the library works for as long as the shutdown hooks run. */
@Execution(ExecutionMode.CONCURRENT)
class SignalTest {
  private static final long CELLS_BYTES = 8 * 8 * Double.BYTES;

  private interface Sender extends Serializable {
    void send(Communicator world) throws Exception;
  }

  /** A launcher that ends the job signals a rank's children too, so the status says nothing. */
  private static void shell(String command) throws IOException, InterruptedException {
    new ProcessBuilder("sh", "-c", command).inheritIO().start().waitFor();
  }

  private static void raise(String signal) throws IOException, InterruptedException {
    shell("kill -" + signal + " " + ProcessHandle.current().pid());
  }

  /** A JVM goes on ignoring what its parent did, and a shell's background jobs ignore SIGINT. */
  private static Job job() {
    return Job.of(2).under("env", "--default-signal").within(60);
  }

  /** The manual's recipe; or else its hook waits for the save, and ends as MPI is being closed. */
  private static Job.Program savesAtASignal(Path checkpoint, boolean awaitsClose, Sender sender) {
    String file = checkpoint.toString();
    return () -> {
      AtomicBoolean stop = new AtomicBoolean();
      CompletableFuture<Boolean> done = new CompletableFuture<>();
      Hooks.add(
          () -> {
            stop.set(true);
            done.join();
          });
      try (Mpi mpi = Mpi.init()) {
        Communicator world = mpi.world();
        try (var grid = GlobalGrid.builder(RmaElement.FLOAT64, 8, 8).ghosts(1).build(world)) {
          sender.send(world);
          while (world.allReduce(stop.get() ? 1 : 0, Reduction.MAX) == 0) {
            grid.updateGhosts();
          }
          grid.save(Path.of(file));
          System.out.println("saved " + world.rank());
        }
        if (!awaitsClose) {
          done.complete(true);
        }
      } finally {
        done.complete(true);
      }
    };
  }

  private static void assertSaved(Run.Result result, Path checkpoint) {
    assertThat(result.out()).as("%s", result).contains("saved 0", "saved 1");
    assertThat(checkpoint.toFile().length()).isGreaterThan(CELLS_BYTES);
    assertThat(result.err()).doesNotContain("has failed", "System.exit");
  }

  private static void assertNoFailure(Run.Result result) {
    assertThat(result.err()).doesNotContain("mpi-rma:", "Exception", "MPI_Abort");
  }

  /** Rank 0's hook is slow, so a launcher that saw rank 1's status first would cut it short. */
  @Test
  @Tag(Setup.FAULTS)
  void aSignalToOneRankLetsAllOfThemSaveAndRunTheirHooks() {
    Path checkpoint = Scratch.file("npy");
    Sender toRankOne =
        world -> {
          if (world.rank() == 1) {
            raise("TERM");
          } else {
            Hooks.printAfter(500, "hook 0");
          }
        };
    Run.Result result = job().run(savesAtASignal(checkpoint, true, toRankOne));
    assertSaved(result.assertStatus(143), checkpoint);
    assertNoFailure(result);
    assertThat(result.out()).contains("hook 0");
  }

  @Test
  @Tag(Setup.LONG)
  void aHookThatEndsDuringTheCloseStillEndsTheJob() {
    Path checkpoint = Scratch.file("npy");
    Run.Result result = job().run(savesAtASignal(checkpoint, false, _ -> raise("TERM")));
    assertSaved(result.assertStatus(143), checkpoint);
  }

  @ParameterizedTest
  @CsvSource({"INT, 130", "HUP, 129"})
  @Tag(Setup.LONG)
  void afterASignalToAllRanksTheHooksCanMakeTheCollectives(String signal, int status) {
    Run.Result result =
        job()
            .run(
                () -> {
                  Mpi mpi = Mpi.init();
                  Hooks.add(
                      () -> {
                        try (mpi;
                            Communicator copy = mpi.world().duplicate()) {
                          System.out.println("sum " + copy.allReduce(21, Reduction.SUM));
                        }
                      });
                  raise(signal);
                  Thread.currentThread().join();
                });
    assertThat(result.assertStatus(status).out()).containsPattern("(?s)(sum 42.*){2}");
    assertNoFailure(result);
  }

  @Test
  @Tag(Setup.FAULTS)
  void hooksThatEndWithMpiOpenFailTheJobAndThePeersHearOfTheSignal() {
    Marker started = new Marker();
    Run.Result result =
        job()
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    if (mpi.world().rank() == 1) {
                      started.await();
                      raise("TERM");
                      Thread.currentThread().join();
                    }
                    started.set();
                    mpi.world().barrier();
                  } catch (RankFailedException e) {
                    Hooks.printAfter(500, "told of " + e.rank() + ": " + e.getMessage());
                  }
                });
    assertThat(result.assertStatus(143).out()).contains("told of 1: rank 1 was stopped by SIGTERM");
    assertThat(result.err())
        .contains("rank 1 got SIGTERM")
        .doesNotContain("has failed", "System.exit");
  }

  /** Open MPI's launcher stops the survivor with SIGTERM, and here leaves it its usual second. */
  @Test
  @Tag(Setup.LONG)
  void theSurvivorOfAKilledRankIsNotBlamed() {
    Run.Result result =
        job()
            .environment("OMPI_MCA_odls_base_sigkill_timeout", Run.UNSET)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    if (mpi.world().rank() == 1) {
                      raise("KILL");
                    }
                    mpi.world().barrier();
                  }
                });
    assertThat(result.exit()).isNotZero();
    assertThat(result.err()).doesNotContain("System.exit", "rank 0 has failed");
  }

  /** Slurm ends a job that is cancelled as it does one at its time limit. */
  @ParameterizedTest
  @ValueSource(strings = {"slurm", "mpich-slurm"})
  @Tag(Setup.LONG)
  void aJobThatSlurmEndsSavesFirst(String setup) {
    assumeTrue(Setup.isAll(), "needs root and Slurm, as scripts/test --ci has");
    Path checkpoint = Scratch.file("npy");
    Sender slurm = world -> shell(world.rank() == 0 ? "scancel $SLURM_JOB_ID" : "true");
    Run.Result result = job().on(setup).run(savesAtASignal(checkpoint, true, slurm));
    assertSaved(result.assertFailure("CANCELLED"), checkpoint);
    assertNoFailure(result);
  }
}
