package io.mpirma.tests.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.RmaElement;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** How a job with device memory ends when something throws. */
@Tag(Setup.LONG)
@Tag(Setup.EXHAUSTIVE)
class DeviceFailureTest {
  @ParameterizedTest
  @MethodSource("io.mpirma.tests.rig.DevicePath#available")
  void aPeersExceptionEndsThePutsAndLeavesTheOwnPartReadable(DevicePath path) {
    Run.Result result =
        path.job(2)
            .within(30)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Device gpu = Device.open(mpi.world());
                      DeviceWindow<byte[]> window =
                          DeviceWindow.allocate(gpu, RmaElement.INT8, Bytes.LARGE);
                      DeviceBuffer buffer = Bytes.on(gpu, Bytes.of(1, Bytes.LARGE))) {
                    window.put(1 - mpi.world().rank(), 0, buffer);
                    try {
                      // Rank 1 may leave it, and fail, while rank 0 is still inside.
                      mpi.world().barrier();
                      if (mpi.world().rank() == 1) {
                        throw new ArithmeticException("on purpose");
                      }
                      while (true) {
                        window.put(1, 0, buffer);
                      }
                    } catch (RankFailedException e) {
                      Bytes.assertHolds(window.local(), Bytes.of(1, Bytes.LARGE));
                      System.out.println("rank 0 has saved its part");
                      throw e;
                    }
                  }
                });
    result.assertFailure("on purpose");
    assertThat(result.out()).contains("rank 0 has saved its part");
    assertThat(result.err()).doesNotContain("fake CUDA");
  }
}
