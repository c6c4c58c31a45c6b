package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.File;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class ProgressTest {
  @Test
  void operationsCompleteWhileTheTargetStaysOutOfMpi() {
    File done = Scratch.file("done").toFile();
    Ranks.run(
        2,
        world -> {
          try (Window.OfDouble window = Window.allocate(world, RmaElement.FLOAT64, 1 << 17)) {
            if (world.rank() == 0) {
              Thread.sleep(50);
              window.put(1, 0, new double[1 << 17]);
              window.fetchAdd(1, 0, 1.5);
              assertThat(window.get(1, 0)).isEqualTo(1.5);
              assertThat(done.delete()).isTrue();
            }
            while (done.exists()) {
              Thread.sleep(10);
            }
          }
        });
  }

  @Test
  void theThreadRunsOnlyWhereItIsNeededOrAskedFor() {
    Ranks.run(
        2,
        world -> {
          for (String setting : List.of("auto", "on", "off")) {
            System.setProperty("io.mpirma.progress", setting);
            try (Window.OfInt window = Window.allocate(world, RmaElement.INT32, 1)) {
              boolean wanted = setting.equals("auto") ? Setup.isNetwork() : setting.equals("on");
              assertThreads(wanted && window.toString().contains("MPI calls") ? 1 : 0);
            }
            assertThreads(0);
          }
        });
  }

  private static void assertThreads(int expected) throws InterruptedException {
    List<Thread> threads = List.of();
    for (int i = 0; i < 200; i++) {
      Thread.sleep(10);
      threads =
          Thread.getAllStackTraces().keySet().stream()
              .filter(thread -> thread.getName().equals("mpi-rma-progress"))
              .toList();
      if (threads.size() == expected) {
        break;
      }
    }
    assertThat(threads).hasSize(expected).allMatch(Thread::isDaemon);
  }
}
