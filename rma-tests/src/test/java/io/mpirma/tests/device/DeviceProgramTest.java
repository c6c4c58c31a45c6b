package io.mpirma.tests.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The programs on CUDA, or on a real GPU. {@code BenchmarkTest} has them on OpenCL's CPU. */
@Tag(Setup.LONG)
class DeviceProgramTest {
  private static final DevicePath PATH = DevicePath.available().getFirst();

  private static String run(int ranks, String command) {
    return PATH.job(ranks).example(command.split(" ")).assertSuccess().out();
  }

  @Test
  void bandwidthPassesItsChecksAndHasABaseline() {
    assertThat(run(2, "bandwidth --device --quick --size=600k"))
        .contains("rank 1 uses", "host to device", "by window", "by engine", "rate/baseline")
        .contains(PATH.isCuda() ? "the driver's bare copy" : "staged");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void pingPongPassesItsChecks() {
    assertThat(run(2, "pingpong --device --quick"))
        .contains(PATH.isCuda() ? "direct, on CUDA" : "staged, on OpenCL");
  }

  @Test
  void theDoctorSaysWhyAHandleDoesNotOpen() {
    assumeFalse(DevicePath.isOnGpu(), "a real driver cannot be told to fail");
    assertThat(
            PATH.job(2)
                .environment("FAKE_CUDA_HANDLES_FAIL", "1")
                .example("doctor")
                .assertSuccess()
                .out())
        .contains("cuIpcOpenMemHandle_v2 failed with CUDA_ERROR_INVALID_VALUE", "--gpus-per-node");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void theDoctorListsEachRanksDeviceAndPaths() {
    assertThat(run(2, "doctor"))
        .containsPattern(
            PATH.isCuda()
                ? "rank 1: CUDA device .*; direct to ranks \\[0, 1]"
                : "rank 1: OpenCL device .*; direct to ranks \\[1], staged to the rest");
  }
}
