package io.mpirma.tests.device;

import static io.mpirma.tests.device.Bytes.LARGE;
import static io.mpirma.tests.device.Bytes.assertHolds;
import static io.mpirma.tests.rig.FakeCuda.ask;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.mpirma.RmaElement;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.FakeCuda;
import io.mpirma.tests.rig.FakeCuda.Control;
import java.io.Serializable;
import java.util.Arrays;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The library beside what the program itself does with CUDA. */
class CudaProgramsWorkTest {
  private static final int CHUNK = 1 << 16;

  @BeforeAll
  static void needsTheStandIn() {
    assumeFalse(DevicePath.isOnGpu(), "these tests control the stand-in");
  }

  private interface Body extends Consumer<Device>, Serializable {}

  /** Runs on one rank, with the device's context current. */
  private static void inContext(Body body) {
    DevicePath.CUDA_DIRECT.run(
        1,
        world -> {
          try (Device gpu = Device.open(world)) {
            FakeCuda.call("cuCtxPushCurrent_v2", gpu.context());
            try {
              body.accept(gpu);
            } finally {
              ask("cuCtxPopCurrent_v2", 0);
            }
          }
        });
  }

  private static byte[] fill(long handle, int value, int bytes) {
    assertThat((int) FakeCuda.call("cuMemsetD8_v2", handle, value, bytes)).isZero();
    byte[] expected = new byte[bytes];
    Arrays.fill(expected, (byte) value);
    return expected;
  }

  @Test
  void itsFillOfOurMemoryHasEndedWhenWeRead() {
    inContext(
        gpu -> {
          try (DeviceBuffer buffer = gpu.allocate(CHUNK)) {
            assertHolds(buffer, fill(buffer.handle(), 7, CHUNK));
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void itsFillsBeforeAndAfterWrapHaveEndedWhenWeRead(boolean mapped) {
    inContext(
        gpu -> {
          int itsFlags = 4;
          FakeCuda.call("cuCtxSetFlags", itsFlags);
          long memory = mapped ? FakeCuda.call("fake_map", 1, CHUNK) : ask("cuMemAlloc_v2", CHUNK);
          byte[] before = fill(memory, 7, CHUNK);
          try (DeviceBuffer buffer = gpu.wrap(memory, CHUNK)) {
            assertHolds(buffer, before);
            assertHolds(buffer, fill(memory, 8, CHUNK));
            assertThat(ask("cuCtxGetFlags", 0) & itsFlags).isEqualTo(itsFlags);
          } finally {
            FakeCuda.call("cuMemFree_v2", memory);
          }
        });
  }

  @Test
  void wrapTakesMappedChunksAsFarAsTheyReach() {
    inContext(
        gpu -> {
          long memory = FakeCuda.call("fake_map", 3, CHUNK);
          int room = 3 * CHUNK - 8;
          try (DeviceBuffer buffer = gpu.wrap(memory + 8, room)) {
            assertHolds(buffer, fill(memory + 8, 7, room));
            for (long tooMany : new long[] {room + 1, Long.MAX_VALUE}) {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> gpu.wrap(memory + 8, tooMany))
                  .withMessageContaining("only " + room + " bytes");
            }
          } finally {
            FakeCuda.call("cuMemFree_v2", memory);
          }
        });
  }

  @Test
  void aRankThatCapturesAGraphServesItsPeersAndKeepsItsMode() {
    DevicePath.CUDA_STAGED.run(
        2,
        world -> {
          byte[] data = Bytes.of(1, LARGE);
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE)) {
            Control.CAPTURING.during(
                world,
                1,
                1,
                () -> {
                  world.barrier();
                  try {
                    if (world.rank() == 0) {
                      window.put(1, 0, data);
                    }
                  } finally {
                    world.barrier();
                  }
                });
            assertHolds(window.local(), world.rank() == 1 ? data : new byte[LARGE]);
            assertThat(ask("cuThreadExchangeStreamCaptureMode", 0)).as("this thread's").isZero();
          }
        });
  }
}
