package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.AllocationException;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scenarios;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The faults of MPI builds that a user must never meet. */
class QuirkTest {
  private static final String MATCH_MODE = "FI_CXI_RX_MATCH_MODE";

  @Test
  @Tag(Setup.MATRIX)
  void siblingCommunicatorsNeverShareMemory() {
    Ranks.run(4, world -> Scenarios.siblingsAllocateAtOnce(world, Setup.scaled(200, 2)));
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void theJvmKeepsItsSignalHandlers() {
    Job.of(2)
        .optimized()
        .environment("UCX_HANDLE_ERRORS", "bt")
        // Once as the user's own choice, which leaves only restoring; elsewhere it is unset.
        .environment("UCX_ERROR_SIGNALS", Setup.NAME.equals("mpich") ? "SIGSEGV" : Run.UNSET)
        .on(Setup.NAME.equals("default") ? "tcp" : Setup.NAME)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Scenarios.catchNullPointers(mpi.world());
              }
            })
        .assertSuccess();
  }

  static Job withSmallDevShm() {
    assumeTrue(Setup.isAll(), "mounts a /dev/shm: scripts/test --ci, as root");
    String mount = "mount -t tmpfs -o size=64m tmpfs /dev/shm && exec \"$@\"";
    return Job.of(2).within(15).under("unshare", "-m", "sh", "-c", mount, "-");
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void scalarAndBulkAddsLoseNothingUnderTheSingleIntrinsicTuning() {
    assumeTrue(Setup.NAME.equals("openmpi5"), "needs Open MPI 5's osc ucx");
    Job.of(2)
        .property("io.mpirma.direct", false)
        .environment("OMPI_MCA_osc", "ucx")
        .environment("OMPI_MCA_opal_common_ucx_tls", "any")
        .environment("OMPI_MCA_opal_common_ucx_devices", "any")
        .environment("OMPI_MCA_osc_ucx_tls", "any")
        .environment("OMPI_MCA_osc_ucx_devices", "any")
        .environment("OMPI_MCA_osc_ucx_acc_single_intrinsic", "true")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 64)) {
                long[] ones = LongStream.generate(() -> 1).limit(64).toArray();
                long adds = 0;
                for (long end = System.nanoTime() + 1_000_000_000;
                    System.nanoTime() < end;
                    adds++) {
                  if (mpi.world().rank() == 0) {
                    window.fetchAdd(0, 0, 1);
                  } else {
                    window.fetchAdd(0, 0, ones, new long[64]);
                  }
                }
                long total = LongStream.of(mpi.world().allGather(adds)).sum();
                assertThat(window.get(0, 0)).isEqualTo(total);
              }
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aSmallDevShmIsRefusedWithTheSizes() {
    withSmallDevShm()
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                assertThatThrownBy(() -> Window.allocate(mpi.world(), RmaElement.INT8, 200 << 20))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContainingAll("200.0 MiB", "400.0 MiB", "/dev/shm", "--shm-size");
                Window.allocate(mpi.world(), RmaElement.INT8, 1 << 20).close();
              }
            })
        .assertSuccess();
  }

  @Test
  void aSettingInTheUsersOwnFileIsKept(@TempDir Path home) throws IOException {
    Files.createDirectory(home.resolve(".openmpi"));
    Files.writeString(home.resolve(".openmpi/mca-params.conf"), "osc_rdma_priority = 120\n");
    Job.of(2)
        .environment("HOME", home.toString())
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                if (mpi.libraryVersion().startsWith("Open MPI v4")) {
                  assertThat(window.toString()).contains("osc rdma");
                }
              }
            })
        .assertSuccess();
  }

  /** As C sees it: Java keeps the environment that the process began with. */
  private static String matchMode() {
    try (Arena arena = Arena.ofConfined()) {
      long name = arena.allocateFrom(MATCH_MODE).address();
      long value = DriverLibrary.load("libc.so.6").entry("getenv").call(name);
      return value == 0 ? Run.UNSET : Memory.ALL.getString(value);
    }
  }

  @Test
  void slingshotMatchesInSoftwareOnceItsCardIsFull() {
    Ranks.run(
        2,
        _ -> assertThat(matchMode()).isEqualTo(System.getenv().getOrDefault(MATCH_MODE, "hybrid")));
  }

  @Test
  void theUsersOwnMatchModeIsKept() {
    Job.of(1)
        .environment(MATCH_MODE, "software")
        .run(
            () -> {
              Mpi.init().close();
              assertThat(matchMode()).isEqualTo("software");
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.MATRIX)
  void aUsersChoiceThatCannotSpanHostsIsKeptAndRefusedWithTheCure() {
    assumeTrue(Setup.NAME.equals("hosts"), "needs Open MPI 4 on two hosts");
    Job.of(2)
        .environment("OMPI_MCA_osc", "sm,rdma")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                assertThatThrownBy(() -> Window.allocate(mpi.world(), RmaElement.INT8, 1))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContaining("--mca osc sm,ucx");
              }
            })
        .assertSuccess();
  }
}
