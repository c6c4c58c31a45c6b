package io.mpirma.tests.job;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.nio.file.Path;

/** For jobs with a program between the launcher and the JVM, or in front of MPI. */
final class Launchers {
  private Launchers() {}

  /** Two ranks under one of Open MPI's launchers. */
  static Job twoUnder(String launcher) {
    return Job.unlaunched()
        .within(30)
        .environment("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .environment("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .environment("PRTE_ALLOW_RUN_AS_ROOT", "1")
        .environment("PRTE_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .under(launcher, "--map-by", "slot:oversubscribe", "--bind-to", "none", "-n", "2");
  }

  static Path source(String name) {
    return Setup.ROOT.resolve("rma-tests/src/test/resources/" + name + ".c");
  }
}
