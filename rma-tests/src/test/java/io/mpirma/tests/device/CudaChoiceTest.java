package io.mpirma.tests.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.device.Device;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.FakeCuda.Control;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which driver and device a rank gets. The stand-in has two devices. */
class CudaChoiceTest {
  @BeforeAll
  static void needsTheStandIn() {
    assumeFalse(DevicePath.isOnGpu(), "these tests control the stand-in");
  }

  private static void assertOn(int ordinal, Device gpu) {
    try (gpu) {
      assertThat(gpu).hasToString("CUDA device " + ordinal + ", a stand-in");
    }
  }

  @Test
  void theWorldsRanksOnAHostTakeItsDevicesInTurn() {
    DevicePath.CUDA_DIRECT.run(
        3,
        world -> {
          assertOn(world.rank() % 2, Device.open(world));
          try (Communicator alone = world.split(world.rank(), 0);
              Communicator wrapped = Communicator.fromHandle(alone.handle())) {
            assertOn(world.rank() % 2, Device.open(alone));
            assertOn(world.rank() % 2, Device.open(wrapped));
          }
        });
  }

  @Test
  void aRankMayNameItsDevice() {
    DevicePath.CUDA_DIRECT.run(
        2,
        world -> {
          assertOn(1 - world.rank(), Device.open(world, 1 - world.rank()));
          for (int wrong : new int[] {-1, 2}) {
            assertThatThrownBy(() -> Device.open(world, world.rank() * wrong))
                .isInstanceOf(AllocationException.class)
                .hasMessageContainingAll("rank 1", "device " + wrong, "devices 0 to 1");
          }
        });
  }

  @Test
  void aRankWithoutADeviceIsNamedOnEveryRank() {
    DevicePath.CUDA_DIRECT.run(
        3,
        world ->
            Control.DEVICES.during(
                world,
                2,
                0,
                () ->
                    assertThatThrownBy(() -> Device.open(world))
                        .isInstanceOf(AllocationException.class)
                        .hasMessageContainingAll(
                            "rank 2", "CUDA_ERROR_NO_DEVICE", "where there is a GPU")));
  }

  @ParameterizedTest
  @CsvSource({
    "EXCLUSIVE, 1, CUDA_ERROR_DEVICE_UNAVAILABLE; in exclusive-process mode",
    "INIT_ERROR, 803, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"
  })
  void aDeviceThatCudaRefusesIsAnErrorOnEveryRank(Control control, int value, String error) {
    DevicePath.CUDA_DIRECT.run(
        2,
        world -> {
          System.setProperty("io.mpirma.device", "auto");
          control.during(
              world,
              1,
              value,
              () ->
                  assertThatThrownBy(() -> Device.open(world))
                      .isInstanceOf(AllocationException.class)
                      .hasMessageContainingAll("rank 1 cannot use", error));
        });
  }

  @ParameterizedTest
  @CsvSource({"DEVICES, 0", "INIT_ERROR, 34"})
  void withNoDeviceOrAStubItIsOpenClAndRanksWithDifferentDriversAreRefused(
      Control control, int value) {
    DevicePath.OPENCL.assumeInstalled();
    DevicePath.CUDA_DIRECT.run(
        3,
        world -> {
          System.setProperty("io.mpirma.device", "auto");
          control.during(
              world,
              1,
              value,
              () ->
                  assertThatThrownBy(() -> Device.open(world))
                      .isInstanceOf(AllocationException.class)
                      .hasMessageContainingAll(
                          "rank 2 has CUDA", "rank 1 OpenCL", "-Dio.mpirma.device"));
        });
  }
}
