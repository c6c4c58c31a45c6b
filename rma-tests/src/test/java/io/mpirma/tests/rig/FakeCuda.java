package io.mpirma.tests.rig;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.internal.ffi.DriverLibrary;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** The stand-in for CUDA's driver, {@code fake-cuda.c}. */
public final class FakeCuda {
  public static final Path SOURCE = Setup.ROOT.resolve("rma-tests/src/test/resources/fake-cuda.c");

  static final String NAME = "libcuda.so.1";

  private static Path library;

  /** What a test can change on a rank, in the order of {@code fake_set}. */
  public enum Control {
    DEVICES,
    CAPACITY,
    HANDLES_FAIL,
    COPIES_FAIL,
    SYNCHRONIZES_FAIL,
    INIT_ERROR,
    EXCLUSIVE,
    CAPTURING;

    /** Has this value during {@code body}, on the rank numbered {@code rank} only. */
    @SuppressWarnings("EnumOrdinal") // It is the C side's number.
    public void during(Communicator world, int rank, long value, Runnable body) {
      long old = world.rank() == rank ? call("fake_set", ordinal(), value) : 0;
      try {
        body.run();
      } finally {
        if (world.rank() == rank) {
          call("fake_set", ordinal(), old);
        }
      }
    }
  }

  private FakeCuda() {}

  static synchronized Path library() {
    if (library == null) {
      try {
        Path file = Files.createDirectories(Scratch.FOLDER.resolve("cuda")).resolve(NAME);
        Run.of(
                "cc",
                "-shared",
                "-fPIC",
                "-pthread",
                "-Wl,-soname," + NAME,
                "-o",
                "" + file,
                "" + SOURCE)
            .assertSuccess();
        library = file;
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return library;
  }

  /** Calls a function whose first parameter receives a number. */
  public static long ask(String function, long argument) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      assertThat((int) call(function, result.address(), argument)).as(function).isZero();
      return result.get(JAVA_LONG, 0);
    }
  }

  /** Calls a function of the rank's driver, whether that is the stand-in or not. */
  public static long call(String function, long... words) {
    return DriverLibrary.load(NAME).entry(function).call(words);
  }
}
