package io.mpirma.examples.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Whether a person is watching this job's output. */
final class Terminal {
  private Terminal() {}

  /**
   * Open MPI gives every rank a pseudo-terminal and Hydra a pipe, whatever the output goes to. So
   * this looks at the launcher's output instead.
   */
  static boolean isWatched() {
    ProcessHandle process = ProcessHandle.current().parent().orElse(ProcessHandle.current());
    if (process.info().command().orElse("").endsWith("hydra_pmi_proxy")) {
      process = process.parent().orElse(process);
    }
    try {
      Path output = Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/fd/1"));
      return output.toString().matches("/dev/(pts/|tty).*");
    } catch (IOException _) {
      return false;
    }
  }
}
