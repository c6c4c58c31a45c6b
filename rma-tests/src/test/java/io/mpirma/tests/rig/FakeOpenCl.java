package io.mpirma.tests.rig;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** PoCL with the ways of real drivers, which {@code fake-opencl.c} lists. */
public final class FakeOpenCl {
  /** A copy of this size fails. */
  public static final int FAILING_BYTES = 4242;

  private static final String NAME = "libOpenCL.so.1";
  private static final Path SOURCE = FakeCuda.SOURCE.resolveSibling("fake-opencl.c");

  private static Path folder;

  private FakeOpenCl() {}

  /** A fresh job, since kept ranks may have the real loader already. */
  public static Job job(int ranks) {
    assumeFalse(DevicePath.isOnGpu(), "a real driver cannot be told to fail");
    return DevicePath.OPENCL.job(ranks).environment("LD_LIBRARY_PATH", folder().toString());
  }

  private static synchronized Path folder() {
    if (folder == null) {
      try {
        Path made = Files.createDirectories(Scratch.FOLDER.resolve("opencl"));
        // By its own name the loader would resolve to the stand-in. So that is linked with an
        // empty library, whose place the loader then takes.
        Path loader = made.resolve("loader.so");
        Run.of("cc", "-shared", "-xc", "/dev/null", "-o", "" + loader).assertSuccess();
        String library = made.resolve(NAME).toString();
        Run.of(
                "cc",
                "-shared",
                "-fPIC",
                "-pthread",
                "-o",
                library,
                "" + SOURCE,
                "-Wl,--no-as-needed," + loader)
            .assertSuccess();
        Files.delete(loader);
        Files.createSymbolicLink(
            loader, Path.of(Run.of("cc", "-print-file-name=" + NAME).out().strip()));
        folder = made;
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return folder;
  }
}
