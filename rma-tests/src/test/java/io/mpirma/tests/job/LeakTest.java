package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.EACH_BUILD)
@Tag(Setup.LONG)
class LeakTest {
  private record Usage(long residentKib, long heap, int files, int mappings, long sharedFree) {
    static Usage now() throws IOException {
      System.gc();
      Runtime jvm = Runtime.getRuntime();
      String pages = Files.readString(Path.of("/proc/self/statm")).split(" ", 3)[1];
      return new Usage(
          Long.parseLong(pages) * 4,
          jvm.totalMemory() - jvm.freeMemory(),
          new File("/proc/self/fd").list().length,
          Files.readAllLines(Path.of("/proc/self/maps")).size(),
          new File("/dev/shm").getUsableSpace());
    }
  }

  @Test
  void tenThousandCyclesLeaveMemoryFilesAndDevShmFlat() {
    Job.of(2)
        .within(300) // Open MPI 5 takes 3 ms or more for each window.
        .environment("JDK_JAVA_OPTIONS", "-Xms32m -Xmx32m -XX:+AlwaysPreTouch")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                cycle(mpi.world(), 1_000);
                Usage before = Usage.now();
                cycle(mpi.world(), 10_000);
                Usage after = Usage.now();
                System.out.println(before + "\n" + after);
                // One page a cycle would be 40 MiB, and a window's slots alone 20 MiB.
                assertThat(after.residentKib() - before.residentKib()).isLessThan(8 << 10);
                assertThat(after.heap() - before.heap()).isLessThan(1 << 20);
                assertThat(after.files() - before.files()).isLessThan(5);
                assertThat(after.mappings() - before.mappings()).isLessThan(50);
                assertThat(before.sharedFree() - after.sharedFree()).isLessThan(8 << 20);
              }
            })
        .assertSuccess();
  }

  private static void cycle(Communicator world, int times) {
    for (int i = 0; i < times; i++) {
      try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 512)) {
        window.put(1 - world.rank(), 0, new long[512]);
      }
    }
  }
}
