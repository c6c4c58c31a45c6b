package io.mpirma.tests.openmpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.openmpi.OpenMpiBindings;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Hooks;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.OnTimeAndLate;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import mpi.MPI;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A rank fails in a program that uses the real {@code mpi.jar}. */
@Tag(Setup.EXHAUSTIVE)
@Execution(ExecutionMode.CONCURRENT)
class BindingsFailureTest {
  private static final String[] NO_ARGS = {};

  @ParameterizedTest
  @CsvSource({"default, 0", "default, 2500", "hosts, 0", "hosts, 2500"})
  void aPeerThatIsStuckInTheirBarrierExitsAndItsHooksRun(String setup, long late) {
    assumeTrue(Setup.isAll() || setup.equals("default"), "two hosts need root");
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2).on(setup),
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              try (Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD)) {
                Hooks.printAfter(late, "hook " + world.rank());
                Cause.throwOn(1, world);
                MPI.COMM_WORLD.barrier();
              } finally {
                MPI.Finalize();
              }
            });
    assertThat(result.out()).contains("hook 0", "hook 1");
    assertThat(result.err()).contains("rank 0 is stuck in a call of the Open MPI bindings");
  }

  @OnTimeAndLate
  void anExceptionThroughTheirFinalizeTellsThePeersWhoseHandlersAndHooksRun(long late) {
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2),
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD);
              Hooks.printAfter(world.rank() == 0 ? late : 0, "hook " + world.rank());
              try {
                Cause.throwOn(1, world);
                world.barrier();
              } catch (RankFailedException e) {
                Thread.sleep(late);
                System.out.println("told of " + e.rank());
              } finally {
                MPI.Finalize();
              }
            });
    assertThat(result.out()).contains("told of 1", "hook 0", "hook 1");
  }

  @OnTimeAndLate
  void handlersMayWaitForEachOtherInTheirBarrier(long late) {
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2),
            () -> {
              int rank = -1;
              try (Mpi mpi = OpenMpiBindings.init(NO_ARGS)) {
                rank = mpi.world().rank();
                Cause.throwOn(1, mpi.world());
              } finally {
                Thread.sleep(rank * late);
                MPI.COMM_WORLD.barrier();
                System.out.println("saved " + rank);
              }
            });
    assertThat(result.out()).contains("saved 0", "saved 1");
  }
}
