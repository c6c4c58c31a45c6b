package io.mpirma.tests.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalArray;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Threads;
import org.junit.jupiter.api.Test;

/** A misused communicator harms no other, and drops no work silently. */
class MisuseTest {
  private static void breakIt(Communicator side) {
    assertThatThrownBy(side.rank() == 0 ? side::barrier : () -> side.allGather(1))
        .isInstanceOf(CollectiveMismatchException.class);
  }

  @Test
  void aMismatchBelongsToItsCommunicator() {
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  GlobalArray.OfLong table = GlobalArray.ofLong(mpi.world(), 1);
                  Communicator side = mpi.world().duplicate();
                  GlobalArray.OfLong onSide = GlobalArray.ofLong(side, 1)) {
                GlobalArray.OfLong.Batch spoiled = onSide.batch(Reduction.SUM);
                spoiled.update(0, 1);
                ProgressEngine engine = ProgressEngine.start(side);
                var _ = engine.receive(1 - side.rank(), 0);
                breakIt(side);
                assertThatThrownBy(spoiled::close).hasMessageContaining("broken");
                assertThatThrownBy(engine::close).hasMessageContaining("broken");
                try (GlobalArray.OfLong.Batch batch = table.batch(Reduction.SUM)) {
                  batch.update(0, 100);
                }
                assertThat(table.get(0)).isEqualTo(200);
              }
            })
        .assertSuccess();
  }

  @Test
  void theSecondThreadInACommunicatorIsRefused() {
    Ranks.run(
        2,
        world -> {
          try (Communicator signal = world.duplicate()) {
            if (world.rank() == 0) {
              Threads first = Threads.start(Thread.ofPlatform(), 1, _ -> world.barrier());
              Thread.sleep(200);
              assertThatIllegalStateException()
                  .isThrownBy(() -> world.allReduce(1, Reduction.SUM))
                  .withMessageContaining("duplicate()");
              signal.barrier();
              first.join();
            } else {
              signal.barrier();
              world.barrier();
            }
          }
        });
  }

  @Test
  void aCloseThatWaitsForAnotherThreadsCollectiveHeedsCloseTimeout() {
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                if (mpi.world().rank() == 0) {
                  Threads.start(Thread.ofVirtual(), 1, _ -> mpi.world().barrier());
                  Thread.sleep(200);
                  System.setProperty("io.mpirma.closeTimeout", "0.3");
                  window.close();
                }
                while (window.get(0, 0) == 0) {
                  Thread.sleep(1);
                }
              }
            })
        .assertFailure("gives up, as -Dio.mpirma.closeTimeout asks");
  }
}
