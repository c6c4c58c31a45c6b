package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class SlowPeerTest {
  @Test
  @Tag(Setup.LONG)
  void aRankThatClosesLongAfterItsPeersCausesOneWarningAndNoError() {
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                    if (mpi.world().rank() == 1) {
                      Thread.sleep(11_000);
                      assertThat(window.fetchAdd(0, 0, 1)).isZero();
                    }
                  }
                });
    assertThat(result.assertSuccess().err())
        .containsOnlyOnce("rank 0 is still waiting in close of Window[INT64 x 1]")
        .contains("An exception may be waiting behind this close", "closeTimeout");
  }
}
