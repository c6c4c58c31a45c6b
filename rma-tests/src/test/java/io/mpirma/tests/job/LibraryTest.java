package io.mpirma.tests.job;

import static io.mpirma.tests.rig.Setup.conda;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which library is loaded, and what happens when there is none or the wrong one. */
@Tag(Setup.LONG)
class LibraryTest {
  static Job.Program expecting(int ranks, String version) {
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
  void aLauncherWithOnlyPmixRefusesAnMpiWithout() {
    Launchers.twoUnder(conda("openmpi5/bin/prterun").toString())
        .property("io.mpirma.library", conda("impi/lib/libmpi.so.12"))
        .run(expecting(1, ""))
        .assertFailure("MpiException", "as rank 1", "which does not belong to it");
  }

  @Test
  void aWorldOfOneIsRefusedAboveTheLaunchersRankZero() {
    Job.unlaunched().environment("PALS_RANKID", "0").run(expecting(1, "")).assertSuccess();
    Job.unlaunched()
        .environment("PALS_RANKID", "3")
        .run(expecting(1, ""))
        .assertFailure("MpiException", "as rank 3, but it is rank 0 of 1");
  }

  @Test
  void aSystemFolderOnTheLibraryPathChoosesNoMpi() {
    Job.unlaunched()
        .environment("PATH", conda("mpich/bin") + ":" + System.getenv("PATH"))
        .environment("LD_LIBRARY_PATH", "/usr/lib/x86_64-linux-gnu/:/usr/lib/aarch64-linux-gnu")
        .run(expecting(1, "MPICH"))
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({
    "LD_LIBRARY_PATH, libmpi_gnu_123.so.12, MPI VERSION : CRAY MPICH, '', MPICH false",
    "CRAY_LD_LIBRARY_PATH, libmpi_cray.so.12, MPI VERSION : CRAY MPICH, '', MPICH false",
    "LD_LIBRARY_PATH, libmpi_ibm.so.3, Spectrum, int ompi_mpi_comm_world;, OPEN_MPI true",
    "LD_LIBRARY_PATH, libmpi_abi.so.1, Open MPI v6.0.0, ABI(1), STANDARD true"
  })
  void aModulesLibraryIsFoundAndItsAbiAndVendorAreKnown(
      String variable, String file, String version, String code, String told, @TempDir Path folder)
      throws IOException {
    fake(folder.resolve(file), version, code);
    Job.unlaunched()
        .environment(variable, folder.toString())
        .run(
            () -> {
              MpiLibrary library = MpiLibrary.load();
              assertThat(library.version()).isEqualTo(version);
              assertThat(library.abi().name() + " " + library.isOpenMpi()).isEqualTo(told);
            })
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({
    "libmpi_abi.so.1, MPICH Version: 4.3.2, '', a draft of the MPI-5 standard ABI",
    "libmpi_abi.so.1, MPICH Version: 9.0, ABI(2), an unknown ABI",
    "libmpi.so.12, Other MPI over MPICH, '', an unknown ABI"
  })
  void aModulesUnknownAbiIsRefusedAndNotReplaced(
      String file, String version, String code, String abi, @TempDir Path folder)
      throws IOException {
    fake(folder.resolve(file), version, code);
    Job.unlaunched()
        .environment("LD_LIBRARY_PATH", folder.toString())
        .run(expecting(1, ""))
        .assertFailure("MpiException", file + " (" + version + ") has " + abi);
  }

  /** Builds a library that can only say what it is, for the vendors that no package offers. */
  private static void fake(Path library, String version, String code) throws IOException {
    String text =
        """
        #include <string.h>
        #define ABI(n) int MPI_Abi_get_version(int *major, int *minor) { *major = n; return 0; }
        int MPI_Get_library_version(char *text, int *length) { strcpy(text, "%s"); return 0; }
        %s
        """
            .formatted(version, code);
    Path source = Files.writeString(Scratch.file("c"), text);
    Run.of("cc", "-shared", "-fPIC", "-o", library.toString(), source.toString()).assertSuccess();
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
