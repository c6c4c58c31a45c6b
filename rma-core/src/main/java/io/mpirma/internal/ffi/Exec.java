package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The shell's {@code exec}, which Java lacks. */
public final class Exec {
  private Exec() {}

  /**
   * Becomes {@code command}, whose first word is a path, and runs no shutdown hook. Each of {@code
   * defaults} joins the environment unless it is set. Returns only if that fails, with what to
   * throw.
   */
  public static IOException replaceThisProcess(List<String> command, Map<String, String> defaults)
      throws IOException {
    defaults.forEach(Libc::setEnvironmentDefault);
    // Only its own exit removes the file by which jps and jcmd take a process for a JVM.
    Files.deleteIfExists(
        Path.of(
            "/tmp/hsperfdata_" + System.getProperty("user.name"),
            Long.toString(ProcessHandle.current().pid())));
    Charset encoding = Charset.forName(System.getProperty("native.encoding", "UTF-8"));
    try (Arena arena = Arena.ofConfined()) {
      long[] words =
          command.stream()
              .map(word -> (word + '\0').getBytes(encoding))
              .mapToLong(bytes -> arena.allocateFrom(JAVA_BYTE, bytes).address())
              .toArray();
      long argv = arena.allocateFrom(JAVA_LONG, Arrays.copyOf(words, words.length + 1)).address();
      Downcall.invoke(Libc.link("sigsetmask", JAVA_INT, 1), 0); // Java's threads block SIGQUIT.
      Downcall.invoke(Libc.link("execv", JAVA_INT, 2), words[0], argv);
    }
    return new IOException("cannot run " + command.getFirst());
  }
}
