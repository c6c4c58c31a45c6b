package io.mpirma.tests.rig;

import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The main class of every rank of a test job: runs the {@link Job.Program} in a file. */
final class RankMain {
  private RankMain() {}

  public static void main(String[] args) throws Exception {
    Job.Program program;
    try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(Path.of(args[0])))) {
      program = (Job.Program) in.readObject();
    }
    program.main();
  }
}
