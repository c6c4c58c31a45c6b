package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An MPI whose {@code MPI_Win_shared_query} answers wrongly. */
class SharedQueryTest {
  @ParameterizedTest
  @CsvSource({"0, 2", "1, 3"})
  @Tag(Setup.LONG)
  void aPutReachesItsTarget(String minorVersion, int ranks) {
    Job.of(ranks)
        .property(
            "io.mpirma.library",
            CCompiler.compile(Launchers.source("old-mpich"), "-shared", "-fPIC"))
        .environment("MINOR", minorVersion)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                Communicator world = mpi.world();
                int next = (world.rank() + 1) % world.size();
                window.put(next, 0, 100 + next);
                world.barrier();
                assertThat(window.get(world.rank(), 0)).isEqualTo(100 + world.rank());
              }
            })
        .assertSuccess();
  }
}
