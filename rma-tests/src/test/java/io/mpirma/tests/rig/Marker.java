package io.mpirma.tests.rig;

import java.io.IOException;
import java.io.PrintStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.locks.LockSupport;

/**
 * A latch between processes that needs no MPI, and so works after a failure too. Make it in the
 * test, and capture it in the ranks' program.
 *
 * @param file empty until it is set
 */
public record Marker(String file) implements Serializable {
  public Marker() {
    this(Scratch.file("marker").toString());
  }

  public void set() {
    try {
      Files.writeString(Path.of(file), "set", StandardOpenOption.APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sets it once this process has written {@code text} to stderr. Call it before MPI starts. */
  public void setWhenSaid(String text) {
    System.setErr(
        new PrintStream(System.err, true) {
          private final StringBuilder said = new StringBuilder();

          @Override
          public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, length);
            said.append(new String(bytes, offset, length, charset()));
            if (said.indexOf(text) >= 0) {
              set();
            }
          }
        });
  }

  /** The job's own limit bounds it. */
  public void await() {
    while (Path.of(file).toFile().length() == 0) {
      LockSupport.parkNanos(5_000_000);
    }
  }
}
