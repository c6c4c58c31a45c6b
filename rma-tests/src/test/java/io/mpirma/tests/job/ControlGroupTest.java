package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.AllocationException;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two ranks that each see a mock control group of 8 MiB, as in containers. */
class ControlGroupTest {
  @ParameterizedTest
  @CsvSource({"$OMPI_COMM_WORLD_RANK, 5, 9", "0, 3, 5"})
  void aGroupIsChargedForItsOwnRanks(String group, int fitting, int tooMany, @TempDir Path groups)
      throws IOException {
    assumeTrue(Setup.isAll(), "mounts a folder: scripts/test --ci, as root");
    for (String name : new String[] {"0", "1"}) {
      Path versionOne = Files.createDirectories(groups.resolve(name).resolve("memory"));
      Files.writeString(versionOne.resolve("memory.limit_in_bytes"), "8388608");
      Files.writeString(versionOne.resolveSibling("memory.max"), "8388608");
    }
    String mount = "mount --bind $0/" + group + " /sys/fs/cgroup && exec \"$@\"";
    Launchers.twoUnder("mpirun")
        .under("unshare", "-m", "sh", "-c", mount, groups.toString())
        .option("-XX:-UseContainerSupport")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Window.allocate(mpi.world(), RmaElement.INT8, fitting << 20).close();
                assertThatThrownBy(
                        () -> Window.allocate(mpi.world(), RmaElement.INT8, tooMany << 20))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContaining("has 8.0 MiB of memory free");
              }
            })
        .assertSuccess();
  }
}
