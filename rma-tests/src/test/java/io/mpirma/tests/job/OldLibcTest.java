package io.mpirma.tests.job;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import org.junit.jupiter.api.Test;

/** C libraries that lack a function. */
class OldLibcTest {
  private static Job without(String function, Job job) {
    String shim = Scratch.file("so").toString();
    Run.of("cc", "-O2", "-shared", "-fPIC", "-o", shim, Launchers.source("old-libc").toString())
        .assertSuccess();
    return job.under("env", "LD_PRELOAD=" + shim, "MISSING=" + function);
  }

  @Test
  void aJobRunsWithoutMemoryFiles() {
    without("memfd_create", Launchers.twoUnder("mpirun"))
        .run(LibraryTest.expecting(2, ""))
        .assertSuccess();
  }

  @Test
  void aLibraryThatCannotEndAJobIsRefusedAtTheStart() {
    without("on_exit", Job.unlaunched())
        .run(LibraryTest.expecting(1, ""))
        .assertFailure("MpiException", "lacks on_exit", "glibc", "Mpi.init");
  }
}
