package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which library is loaded, and what happens when there is none or the wrong one. */
class LibraryTest {
  private static Job.Program expecting(int ranks, String version) {
    return () -> {
      try (Mpi mpi = Mpi.init();
          Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
        assertThat(mpi.libraryVersion()).contains(version);
        window.fetchAdd(0, 0, 1);
        mpi.world().barrier();
        assertThat(window.get(0, 0)).isEqualTo(ranks);
      }
    };
  }

  private static Path conda(String path) {
    Path file = Setup.CACHE.resolve(path);
    assumeTrue(Files.exists(file), "needs the builds that scripts/test --all installs");
    return file;
  }

  @Test
  void plainJavaIsOneRank() {
    Job.unlaunched().run(expecting(1, "MPI")).assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"openmpi5, Open MPI v5", "mpich, MPICH"})
  void plainJavaTakesTheLibraryOfTheLauncherOnThePath(String build, String version) {
    Job.unlaunched()
        .environment("PATH", conda(build + "/bin") + ":" + System.getenv("PATH"))
        .run(expecting(1, version))
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"openmpi5, Open MPI v5", "mpich, MPICH"})
  void aLauncherOutsideEveryPathGetsItsOwnLibrary(String build, String version) {
    Job.unlaunched()
        .environment("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .environment("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .environment("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
        .under(conda(build + "/bin/mpiexec").toString(), "-n", "2")
        .run(expecting(2, version))
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"default, mpich/lib/libmpi.so.12", "mpich, openmpi5/lib/libmpi.so.40"})
  void anotherLaunchersLibraryIsAnError(String setup, String library) {
    conda("mpich");
    Job.of(2)
        .on(setup)
        .property("io.mpirma.library", conda(library))
        .run(expecting(2, ""))
        .assertFailure("MpiException", "which does not belong to it", "-Dio.mpirma.library");
  }

  @Test
  void processesThatEachBelieveThemselvesAloneAreAnError() {
    Job.unlaunched()
        .environment("SLURM_STEP_NUM_TASKS", "4")
        .run(expecting(4, ""))
        .assertFailure("started 4 processes, but each is rank 0 of 1");
  }

  @ParameterizedTest
  @CsvSource({"/nowhere/libmpi.so, no such file", "libm.so.6, not a library of MPI"})
  void aMissingLibrarySaysWhatWasTriedAndWhatToDo(String library, String why) {
    Job.unlaunched()
        .property("io.mpirma.library", library)
        .run(expecting(1, ""))
        .assertFailure("MpiException", library + ": " + why, "Install Open MPI or MPICH");
  }

  @ParameterizedTest
  @CsvSource({"direct, no", "progress, true", "closeTimeout, 5s", "closeTimeout, 0"})
  void aMistypedPropertyIsRefused(String name, String value) {
    Job.unlaunched()
        .property("io.mpirma." + name, value)
        .run(expecting(1, ""))
        .assertFailure("-Dio.mpirma." + name + "=" + value + " is not allowed");
  }
}
