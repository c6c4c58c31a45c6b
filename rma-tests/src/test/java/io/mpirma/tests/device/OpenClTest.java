package io.mpirma.tests.device;

import static io.mpirma.tests.rig.FakeOpenCl.FAILING_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.tests.rig.FakeOpenCl;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What real OpenCL drivers do and PoCL does not: the stand-in. */
class OpenClTest {
  @Test
  void aCopyThatFailsOnlyInItsEventThrows() {
    FakeOpenCl.job(1)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Device gpu = Device.open(mpi.world());
                  DeviceBuffer whole = gpu.allocate(2 * FAILING_BYTES);
                  DeviceWindow<byte[]> window =
                      DeviceWindow.allocate(gpu, RmaElement.INT8, 2 * FAILING_BYTES)) {
                DeviceBuffer half = whole.slice(0, FAILING_BYTES);
                MemorySegment host = MemorySegment.ofArray(new byte[FAILING_BYTES]);
                for (Runnable copy :
                    List.<Runnable>of(
                        () -> half.copyFrom(host),
                        () -> half.copyTo(host),
                        () -> window.put(0, 0, half),
                        () -> gpu.allocate(FAILING_BYTES).close())) {
                  assertThatThrownBy(copy::run)
                      .isInstanceOf(RmaException.class)
                      .hasMessageContaining("CL_OUT_OF_RESOURCES");
                }
                Bytes.assertHolds(whole, new byte[2 * FAILING_BYTES]);
              }
            })
        .assertSuccess();
  }

  @Test
  void stagedCopiesOfSeveralThreadsNeverUseABufferFromTwoQueues() {
    FakeOpenCl.job(1)
        .run(
            () -> {
              int bytes = 2 << 20;
              try (Mpi mpi = Mpi.init();
                  Device gpu = Device.open(mpi.world());
                  DeviceBuffer whole = gpu.allocate(4L * bytes)) {
                IntStream.range(0, 4)
                    .parallel()
                    .forEach(
                        i -> {
                          byte[] data = Bytes.of(i, bytes);
                          DeviceBuffer part = whole.slice((long) i * bytes, bytes);
                          part.copyFrom(MemorySegment.ofArray(data));
                          Bytes.assertHolds(part, data);
                        });
              }
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.LONG)
  void heatsKernelUsesNoBufferThatTheLibraryIsWriting() {
    FakeOpenCl.job(2).example("heat", "--device", "--size=16", "--steps=21").assertSuccess();
  }

  @Test
  void aGpuIsTakenThoughAnEmulatorIsListedFirst() {
    FakeOpenCl.job(1)
        .environment("POCL_DEVICES", "pthread pthread")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Device gpu = Device.open(mpi.world())) {
                assertThat(gpu).hasToString("OpenCL device a GPU");
              }
            })
        .assertSuccess();
  }
}
