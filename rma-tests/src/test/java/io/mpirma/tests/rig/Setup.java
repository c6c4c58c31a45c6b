package io.mpirma.tests.rig;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The MPI set-up under test: {@code -Don=NAME}, a name that {@code scripts/launch} knows. */
public final class Setup {
  public static final String NAME = System.getProperty("on", "default");
  public static final Path ROOT =
      Path.of(System.getProperty("root", "..")).toAbsolutePath().normalize();
  public static final Path CACHE = Path.of(System.getenv("HOME"), ".cache", "mpi-rma");
  public static final Path EXAMPLES_JAR = ROOT.resolve("rma-examples/target/rma-examples.jar");

  /** The tag of tests whose outcome depends on the MPI and the network. */
  public static final String MATRIX = "matrix";

  /** The tag of tests of how a job starts and ends, which run on every set-up under --all. */
  public static final String FAULTS = "faults";

  /** The tag of tests that run once for each library. */
  public static final String EACH_BUILD = "build";

  /** The tag of tests that take so long that plain {@code scripts/test} leaves them out. */
  public static final String LONG = "long";

  /** The tag of tests that only {@code scripts/test --all} has the time for. */
  public static final String EXHAUSTIVE = "exhaustive";

  private Setup() {}

  public static boolean spansHosts() {
    return NAME.endsWith("hosts");
  }

  /** Whether operations travel over TCP, and there are no shared windows. */
  public static boolean isNetwork() {
    return spansHosts() || NAME.endsWith("tcp") || NAME.equals("ucx");
  }

  /**
   * Whether kept jobs use the optimizing compiler, which exposes faults of ordering but takes a
   * quarter of their time. These two set-ups reach both access paths and the progress thread.
   */
  static boolean isOptimized() {
    return NAME.equals("default") || NAME.equals("tcp");
  }

  /** On two hosts these give 1+1, 2+1 and 2+2 ranks. */
  public static Stream<Integer> rankCounts() {
    return spansHosts() ? Stream.of(2, 3, 4) : Stream.of(1, 2, 4);
  }

  /** Picks an amount of work that the set-up gets through in about the same time. */
  public static int scaled(int onSharedMemory, int onNetwork) {
    return isNetwork() ? onNetwork : onSharedMemory;
  }

  /** A file of the conda-forge builds. Skips the test where it is missing. */
  public static Path conda(String path) {
    Path file = CACHE.resolve(path);
    assumeTrue(Files.exists(file), "needs the builds that scripts/test --ci installs");
    return file;
  }

  /**
   * Whether this is {@code scripts/test --ci} or {@code --all}, which run as root and install all
   * they need.
   */
  public static boolean isAll() {
    return Boolean.getBoolean("all");
  }
}
