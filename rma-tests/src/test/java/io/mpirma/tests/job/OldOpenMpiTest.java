package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Scenarios;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Open MPI 4, which has the fault of sibling windows, under the names of others that have it. */
@Tag(Setup.LONG)
class OldOpenMpiTest {
  private static Job called(String version, int ranks) {
    return Job.of(ranks)
        .property(
            "io.mpirma.library",
            CCompiler.compile(Launchers.source("old-open-mpi"), "-shared", "-fPIC"))
        .environment("VERSION", "Open MPI v" + version + ", package: Open MPI");
  }

  @Test
  void siblingsAreKeptApartInVersionThree() {
    called("3.1.6", 4)
        .environment("OMPI_MCA_osc_rdma_priority", "101")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Scenarios.siblingsAllocateAtOnce(mpi.world(), 100);
              }
            })
        .assertSuccess();
  }

  @Test
  void aVersionWithNoCureRefusesWindowsThatMayHaveSiblings() {
    called("3.1.1", 3)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Communicator part = mpi.world().split(mpi.world().rank() / 2, 0)) {
                if (part.size() == 2) {
                  assertThatThrownBy(() -> Window.allocate(part, RmaElement.INT64, 1))
                      .isInstanceOf(AllocationException.class)
                      .hasMessageContaining("3.1.2");
                } else {
                  Window.allocate(part, RmaElement.INT64, 1).close();
                }
                Window.allocate(mpi.world(), RmaElement.INT64, 1).close();
              }
            })
        .assertSuccess();
  }
}
