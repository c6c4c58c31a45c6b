package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.examples.Refusal;
import java.nio.file.Files;
import java.nio.file.Path;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The files that rank 0 is asked to write. */
public final class Outputs {
  private Outputs() {}

  /** Collective. Refuses, before any time is spent, a file that rank 0 could not write. */
  public static void requireWritable(Communicator world, @Nullable Path file) {
    if (file != null && world.allGather(isWritable(file) ? 1 : 0)[0] == 0) {
      throw new Refusal("cannot write " + file + "; name a file in a folder that you may write to");
    }
  }

  private static boolean isWritable(Path file) {
    Path folder = file.toAbsolutePath().getParent();
    return Files.exists(file)
        ? Files.isWritable(file) && !Files.isDirectory(file)
        : folder != null && Files.isDirectory(folder) && Files.isWritable(folder);
  }
}
