package io.mpirma.tests.openmpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.openmpi.OpenMpiBindings;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Scenarios;
import io.mpirma.tests.rig.Setup;
import java.util.concurrent.CompletableFuture;
import mpi.Intercomm;
import mpi.Intracomm;
import mpi.MPI;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Programs that use the real {@code mpi.jar}. Without it, this class is not compiled. */
@Execution(ExecutionMode.CONCURRENT)
@Tag(Setup.LONG)
class BindingsTest {
  private static final String[] NO_ARGS = {};

  @Test
  void windowsMixWithTheBindingsOwnCollectives() {
    Job.of(4)
        .run(
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              int rank = MPI.COMM_WORLD.getRank();
              Intracomm half = MPI.COMM_WORLD.split(rank % 2, rank);
              try (Communicator comm = OpenMpiBindings.communicator(half);
                  Window.OfLong window = Window.allocate(comm, RmaElement.INT64, 1)) {
                assertThat(window.toString()).contains(", direct (osc ");
                window.fetchAdd(0, 0, rank + 1);
                half.barrier();
                long[] total = {window.get(0, 0)};
                assertThat(total).containsExactly(rank % 2 == 0 ? 4 : 6);
                MPI.COMM_WORLD.allReduce(total, 1, MPI.LONG, MPI.SUM);
                assertThat(total).containsExactly(20);
              }

              Mpi.init().close(); // Adopts MPI, and so must not finalize it.
              MPI.COMM_WORLD.barrier();
              MPI.Finalize();
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void siblingsNeverShareMemoryInAnMpiThatTheProgramStarted() {
    Job.of(4)
        .run(
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              try (Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD)) {
                Scenarios.siblingsAllocateAtOnce(world, 200);
              }
              MPI.Finalize();
            })
        .assertSuccess();
  }

  @Test
  void theJvmGetsItsSignalHandlersBackInAnMpiThatTheProgramStarted() {
    Job.of(2)
        .on("tcp")
        .optimized()
        .run(
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              try (Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD)) {
                Scenarios.catchNullPointers(world);
              }
              MPI.Finalize();
            })
        .assertSuccess();
  }

  @Test
  void anMpiWithoutThreadsIsRefusedWithTheCure() {
    Job.of(2)
        .run(
            () -> {
              MPI.Init(NO_ARGS);
              try (Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD)) {
                assertThatThrownBy(() -> Window.allocate(world, RmaElement.INT8, 1))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContaining("MPI.InitThread(args, MPI.THREAD_MULTIPLE)");
                world.barrier();
              }
              MPI.Finalize();
            })
        .assertSuccess();
  }

  @Test
  void anIntercommunicatorAndAFreedOneAreRefusedWithTheCure() {
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = OpenMpiBindings.init(NO_ARGS)) {
                int rank = mpi.world().rank();
                Intracomm alone = MPI.COMM_WORLD.split(rank, 0);
                Intercomm across = MPI.COMM_WORLD.createIntercomm(alone, 0, 1 - rank, 0);
                try (Communicator comm = OpenMpiBindings.communicator(across)) {
                  assertThatThrownBy(() -> Window.allocate(comm, RmaElement.INT8, 1))
                      .isInstanceOf(AllocationException.class)
                      .hasMessageContaining("Intercomm.merge");
                  comm.barrier();
                }
                alone.free();
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> OpenMpiBindings.communicator(alone));
              }
              assertThat(MPI.isFinalized()).isTrue();
            })
        .assertSuccess();
  }

  @Test
  void theBindingsCannotJoinAnMpiThatStartedWithoutThem() {
    Job.of(1)
        .run(
            () -> {
              try (Mpi _ = Mpi.init()) {
                assertThatIllegalStateException()
                    .isThrownBy(() -> OpenMpiBindings.init(NO_ARGS))
                    .withMessageContaining("before Mpi.init");
              }
            })
        .assertSuccess();
  }

  @Test
  void finalizingUnderAnOpenWindowClosesIt() {
    Job.of(2)
        .property("io.mpirma.progress", "on")
        .run(
            () -> {
              MPI.InitThread(NO_ARGS, MPI.THREAD_MULTIPLE);
              Communicator world = OpenMpiBindings.communicator(MPI.COMM_WORLD);
              try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
                  ProgressEngine engine = ProgressEngine.start(world)) {
                CompletableFuture<Delivery> late = engine.receive(1 - world.rank(), 0);
                Thread.sleep(300L * world.rank());
                var _ = engine.send(1 - world.rank(), 0, new byte[1 << 20]);
                MPI.Finalize();
                assertThat(late.resultNow().data()).hasSize(1 << 20);
                assertThatIllegalStateException().isThrownBy(() -> window.get(0, 0));
                assertThatIllegalStateException().isThrownBy(world::barrier);
              }
            })
        .assertSuccess();
  }
}
