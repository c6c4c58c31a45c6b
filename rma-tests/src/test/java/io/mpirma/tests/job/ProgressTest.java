package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.File;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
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

  /** With the background thread off, only the waits of rank 1 can serve the puts of rank 0. */
  @Test
  void everyWaitServesTheNetworkItself() {
    Ranks.run(
        2,
        world -> {
          System.setProperty("io.mpirma.progress", "off");
          try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
              Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 1, 1)))) {
            long[] seen = new long[1];
            if (world.rank() == 0) {
              Thread.sleep(50);
              window.put(1, 0, 1);
              for (int i = 0; i < 3; i++) {
                Thread.sleep(20);
                ring.send(1, new byte[1]);
              }
            } else {
              while (seen[0] == 0) {
                window.readLocalVolatile(0, seen);
              }
              while (ring.poll().isEmpty()) {
                Thread.sleep(1);
              }
              ring.ack(0, 1);
              assertThat(ring.take().orElseThrow().sequence()).isEqualTo(2);
              assertThat(ring.take().orElseThrow().sequence()).isEqualTo(3);
            }
          }
        });
  }

  /** No thread stops until every one has had its share. */
  @Test
  void sixteenThreadsOnOneWindowAllGetTheirTurn() {
    Ranks.run(
        2,
        world -> {
          try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1)) {
            AtomicInteger served = new AtomicInteger();
            AtomicLong adds = new AtomicLong();
            Threads.run(
                16,
                _ -> {
                  for (int i = 1; served.get() < 16; i++) {
                    window.fetchAdd(1 - world.rank(), 0, 1);
                    adds.incrementAndGet();
                    served.addAndGet(i == 20 ? 1 : 0);
                  }
                });
            assertThat(world.allGather(adds.get())[1 - world.rank()])
                .isEqualTo(window.get(world.rank(), 0));
          }
        });
  }
}
