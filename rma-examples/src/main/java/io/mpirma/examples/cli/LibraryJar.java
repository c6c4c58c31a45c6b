package io.mpirma.examples.cli;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.UUID;

/** The library without the tools and their dependencies: a jar that the tools jar carries. */
final class LibraryJar {
  private LibraryJar() {}

  /**
   * Returns it as a file. Nothing is left to delete that when the job ends, so jobs share one in
   * the user's cache, named by its content. Only a user without a cache gets a temporary file.
   */
  static Path unpack() throws IOException {
    byte[] jar;
    try (InputStream in = LibraryJar.class.getResourceAsStream("rma-core.jar")) {
      if (in == null) {
        throw new FileNotFoundException("run needs the tools jar, which holds the library's jar");
      }
      jar = in.readAllBytes();
    }
    try {
      return cached(jar);
    } catch (IOException _) {
      return Files.write(Files.createTempFile("rma-core-", ".jar"), jar);
    }
  }

  private static Path cached(byte[] jar) throws IOException {
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    Path folder = Path.of(home, ".cache", "mpi-rma", "run").toAbsolutePath();
    Path file = folder.resolve("rma-core-" + UUID.nameUUIDFromBytes(jar) + ".jar");
    if (!Files.isReadable(file) || Files.size(file) != jar.length) {
      // Another job may start meanwhile, and must not see half of it.
      Path part = Files.createTempFile(Files.createDirectories(folder), "rma-core-", ".part");
      try {
        Files.move(Files.write(part, jar), file, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(part);
      }
    }
    return file;
  }
}
