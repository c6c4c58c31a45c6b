package io.mpirma.tests.job;

import static io.mpirma.tests.job.LibraryTest.expecting;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ways in which users start a JVM under a real Slurm. */
class SlurmTest {
  /** Types its arguments into the shell that the command {@code $0} opens on a terminal. */
  private static final String TYPE =
      "printf '%q ' \"$@\" >/run/typed; echo '. /run/typed && . /run/typed; exit' | script -qec"
          + " \"$0\" /dev/null";

  @BeforeAll
  static void requireSlurm() {
    assumeTrue(Setup.isAll(), "needs root and Slurm, as scripts/test --ci has");
  }

  /** A module sets the library path, and leaves the system's {@code mpiexec} first. */
  private static Job withModule(String module) {
    return Job.unlaunched()
        .within(30)
        .environment("LD_LIBRARY_PATH", module.equals("none") ? "" : Setup.conda(module) + "/lib")
        .under(Setup.ROOT + "/scripts/lib/private-slurm");
  }

  private static Job srun(String module, String options) {
    return withModule(module).under(("srun " + options).split(" "));
  }

  @ParameterizedTest
  @CsvSource({"mpich, pmi2, MPICH", "openmpi5, pmix, Open MPI v5", "impi, pmi2, Intel"})
  @Tag(Setup.EXHAUSTIVE)
  void aModulesLibraryWinsOverTheSystems(String module, String plugin, String version) {
    srun(module, "-n2 --mpi=" + plugin).run(expecting(2, version)).assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({
    "none, none, pmix",
    "none, pmi2, pmix",
    "openmpi5, none, pmix",
    "mpich, none, pmi2",
    "mpich, pmix, pmi2",
    "impi, none, pmi2"
  })
  void theWrongPluginIsAnErrorThatNamesTheRightOne(String module, String wrong, String right) {
    srun(module, "-n2 --mpi=" + wrong)
        .run(expecting(2, ""))
        .assertFailure("MpiException", "srun --mpi=" + right);
  }

  @ParameterizedTest
  @CsvSource({"none, none", "mpich, pmix"})
  void oneTaskRunsUnderAnyPlugin(String module, String plugin) {
    srun(module, "-n1 --mpi=" + plugin).run(expecting(1, "")).assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"none, none", "openmpi5, pmix", "mpich, pmi2"})
  @Tag(Setup.EXHAUSTIVE)
  void plainJavaInAnInteractiveShellIsOneRankEachTime(String module, String plugin) {
    withModule(module)
        .under("bash", "-c", TYPE, "srun -n2 --mpi=" + plugin + " --pty bash --norc")
        .run(expecting(1, ""))
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"none, pmix", "mpich, pmi2"})
  @Tag(Setup.EXHAUSTIVE)
  void aWrapperScriptOnATerminalStillStartsRanks(String module, String plugin) {
    withModule(module)
        .under(
            "bash",
            "-c",
            "{ printf '%q ' \"$@\"; echo '; exit'; } >/run/wrapper; script -qec \"$0\" /dev/null",
            "srun -n2 --mpi=" + plugin + " --pty bash /run/wrapper")
        .run(expecting(2, ""))
        .assertSuccess();
  }
}
