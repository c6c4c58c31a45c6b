package io.mpirma.internal.base;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Reads files that a system may or may not have, such as those under {@code /proc}. */
public final class SystemFiles {
  private SystemFiles() {}

  /** The lines of a file; none if it cannot be read. */
  public static List<String> lines(Path file) {
    try {
      return new String(Files.readAllBytes(file), StandardCharsets.UTF_8).lines().toList();
    } catch (IOException _) {
      return List.of();
    }
  }
}
