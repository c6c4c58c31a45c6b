package io.mpirma.tests.rig;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.internal.ffi.DriverLibrary;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A driver, and the way from one device to another of its host. */
public enum DevicePath {
  CUDA_DIRECT,
  CUDA_STAGED,
  OPENCL;

  /** The driver of the machine's real GPU under {@code scripts/test --gpu}, and else empty. */
  private static final String GPU = System.getProperty("gpu", "");

  public static List<DevicePath> available() {
    return Stream.of(values()).filter(it -> !isOnGpu() || it.driver().equals(GPU)).toList();
  }

  public static boolean isOnGpu() {
    return !GPU.isEmpty();
  }

  public boolean isCuda() {
    return this != OPENCL;
  }

  private String driver() {
    return isCuda() ? "cuda" : "opencl";
  }

  /** Skips the test where this driver is missing. */
  public void assumeInstalled() {
    assumeTrue(available().contains(this), "the GPU under test has another driver");
    assumeTrue(
        isCuda()
            || isOnGpu()
            || Setup.isAll()
            || Files.exists(Path.of("/etc/OpenCL/vendors/pocl.icd")),
        "needs PoCL, which scripts/test --ci installs");
  }

  /** Runs on kept ranks. With the stand-in, {@code body} must leave nothing of it allocated. */
  public void run(int size, Ranks.Body body) {
    assumeInstalled();
    String standIn = isCuda() && !isOnGpu() ? FakeCuda.library().toString() : "";
    Ranks.run(
        size,
        world -> {
          System.setProperty("io.mpirma.device", driver());
          System.setProperty("io.mpirma.direct", Boolean.toString(this != CUDA_STAGED));
          if (standIn.isEmpty()) {
            body.run(world);
          } else {
            DriverLibrary.load(standIn); // From now on its name alone finds it.
            long before = FakeCuda.call("fake_live");
            body.run(world);
            assertThat(FakeCuda.call("fake_live")).as("the driver's objects").isEqualTo(before);
          }
        });
  }

  /** A fresh job on one host. */
  public Job job(int ranks) {
    assumeInstalled();
    Job job =
        Job.of(ranks)
            .property("io.mpirma.device", driver())
            .property("io.mpirma.direct", this != CUDA_STAGED);
    return isCuda() && !isOnGpu()
        ? job.environment("LD_LIBRARY_PATH", FakeCuda.library().getParent().toString())
        : job;
  }
}
