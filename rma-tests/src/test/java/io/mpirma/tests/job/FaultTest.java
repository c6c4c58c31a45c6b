package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A fault on one rank ends the job soon, with a failing status and its cause. */
@Execution(ExecutionMode.CONCURRENT)
class FaultTest {
  private interface Fault extends Serializable {
    void strike(Communicator world, Window.OfLong window) throws Exception;
  }

  /** Rank 1 meets the fault while its peers are in a barrier. */
  private static Run.Result strike(Job job, Fault fault) {
    return job.run(
        () -> {
          try (Mpi mpi = Mpi.init();
              Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
            if (mpi.world().rank() == 1) {
              fault.strike(mpi.world(), window);
            }
            mpi.world().barrier();
          }
        });
  }

  private static Job job() {
    return Job.of(2).within(60);
  }

  @Test
  void aRankThatThrowsInAnOperationIsHeard() {
    strike(Job.of(4), (_, window) -> window.put(0, 5, 1))
        .assertFailure(
            "RangeException: put of 1 element at index 5 exceeds rank 0's length 1",
            "RankFailedException");
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aRankThatThrowsDuringAllocationIsHeardThoughItUnwindsSlowly() {
    Marker peerIsTold = new Marker();
    job()
        .run(
            () -> {
              peerIsTold.setWhenSaid("RankFailedException");
              boolean culprit = false;
              try (Mpi mpi = Mpi.init()) {
                culprit = mpi.world().rank() == 1;
                Window.allocate(
                        mpi.world(), RmaElement.INT8, Long.parseLong(culprit ? "ten" : "10"))
                    .close();
              } finally {
                if (culprit) {
                  peerIsTold.await();
                }
              }
            })
        .assertFailure("NumberFormatException: For input string: \"ten\"", "RankFailedException");
  }

  @Test
  @Tag(Setup.LONG)
  void aRankThatThrowsWhileClosingIsHeard() {
    job()
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong _ = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                  AutoCloseable _ = () -> assertThat(mpi.world().rank()).as("my log").isZero()) {
                mpi.world().barrier();
              }
            })
        .assertFailure("my log");
  }

  @Test
  @Tag(Setup.FAULTS)
  void systemExitWithZeroFailsTheJob() {
    strike(job(), (_, _) -> System.exit(0))
        .assertFailure("rank 1 called System.exit at " + FaultTest.class.getName());
  }

  @Test
  @Tag(Setup.FAULTS)
  void aKilledRankFailsTheJob() {
    Run.Result result =
        strike(
            job(),
            (_, _) ->
                new ProcessBuilder("kill", "-KILL", "" + ProcessHandle.current().pid())
                    .start()
                    .waitFor());
    assertThat(result.exit()).isNotZero();
    // Only the launcher can tell, and Hydra does so on stdout. Open MPI 5 may see the link go
    // first.
    assertThat(result.err() + result.out())
        .containsAnyOf("Killed", "EXIT CODE: 9", "Socket closed");
  }

  @Test
  @Tag(Setup.FAULTS)
  void abortEndsTheJobWithItsCode() {
    assertThat(strike(job(), (world, _) -> world.abort(7)).exit()).isEqualTo(7);
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void returningFromMainWithAWindowOpenFailsTheJob() {
    job()
        .run(() -> Window.allocate(Mpi.init().world(), RmaElement.INT64, 1))
        .assertFailure("ended its main method with MPI still running");
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aMismatchThatIsCaughtBreaksTheCommunicatorAndStillFailsTheJob() {
    Run.Result result =
        job()
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong a = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                      Window.OfLong b = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                      Communicator side = mpi.world().duplicate()) {
                    assertThatThrownBy((mpi.world().rank() == 0 ? a : b)::close)
                        .isInstanceOf(CollectiveMismatchException.class);
                    assertThatThrownBy(mpi.world()::barrier)
                        .isInstanceOf(CollectiveMismatchException.class)
                        .hasMessageContaining("broken");
                    side.barrier(); // The first rank to close MPI fails the job for the other.
                  }
                  System.out.println("closed without waiting");
                })
            .assertFailure("leaves MPI unfinalized");
    assertThat(result.out()).containsPattern("(?s)(closed without waiting.*){2}");
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void mpiCloseClosesWhatIsLeftOpenAndMpiCannotStartAgain() {
    job()
        .run(
            () -> {
              Mpi mpi = Mpi.init();
              Communicator copy = mpi.world().duplicate();
              Window.OfLong window = Window.allocate(copy, RmaElement.INT64, 1);
              mpi.close();
              assertThatIllegalStateException().isThrownBy(() -> window.get(0, 0));
              assertThatIllegalStateException().isThrownBy(copy::barrier);
              window.close();
              mpi.close();
              assertThatIllegalStateException()
                  .isThrownBy(Mpi::init)
                  .withMessageContaining("only once");
            })
        .assertSuccess();
  }
}
