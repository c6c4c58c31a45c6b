package io.mpirma.junit.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The socket of a job, and what its processes print. */
record JobFolder(Path path) {
  private static final int MOST_BYTES = 256 * 1024;

  /** Not in {@code java.io.tmpdir}, which may be too long for a socket's address. */
  static JobFolder create() throws IOException {
    return new JobFolder(Files.createTempDirectory(Path.of("/tmp"), "mpi-rma-job"));
  }

  UnixDomainSocketAddress socket() {
    return UnixDomainSocketAddress.of(path.resolve("socket"));
  }

  /** Has the launcher's output, and that of native code. */
  Path log() {
    return path.resolve("log");
  }

  Path output(int rank) {
    return path.resolve(rank + ".out");
  }

  Path threads(int rank) {
    return path.resolve(rank + ".threads");
  }

  /** Empties a file that is being appended to, and returns its end. */
  static String drain(Path file) throws IOException {
    try (RandomAccessFile text = new RandomAccessFile(file.toFile(), "rw")) {
      long length = text.length();
      long skipped = Math.max(0, length - MOST_BYTES);
      byte[] end = new byte[(int) (length - skipped)];
      text.seek(skipped);
      text.readFully(end);
      text.setLength(0);
      return (skipped > 0 ? "(" + skipped + " bytes left out)\n" : "") + new String(end, UTF_8);
    }
  }

  void delete() {
    Stream.ofNullable(path.toFile().listFiles()).flatMap(Stream::of).forEach(File::delete);
    path.toFile().delete();
  }
}
