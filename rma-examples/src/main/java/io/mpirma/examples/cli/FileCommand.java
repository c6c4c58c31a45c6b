package io.mpirma.examples.cli;

import io.mpirma.examples.Refusal;
import java.io.IOException;

/** A command that turns files into others, and needs no MPI. */
abstract class FileCommand implements Subcommand {
  abstract void run() throws IOException;

  @Override
  public final int execute() {
    try {
      run();
      return 0;
    } catch (Refusal | IOException e) {
      System.err.println(e instanceof Refusal ? e.getMessage() : e.toString());
      return 2;
    }
  }
}
