package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Processes in which something other than MPI's library defines MPI's symbols. */
class EmbeddingTest {
  @Test
  void aPreloadedProfilerSeesTheCalls() {
    String profiler = Scratch.file("so").toString();
    Run.of("cc", "-shared", "-fPIC", "-o", profiler, Launchers.source("profiler").toString())
        .assertSuccess();
    Run.Result result =
        Launchers.twoUnder("mpirun")
            .under("env", "LD_PRELOAD=" + profiler)
            .run(LibraryTest.expecting(2, ""))
            .assertSuccess();
    assertThat(result.err()).contains("profiled MPI_Init_thread", "profiled MPI_Finalize");
  }

  @Test
  @Tag(Setup.LONG)
  void aCProgramThatEmbedsTheJvmSharesItsWorld() {
    String jdk = System.getProperty("java.home");
    Path embedder =
        CCompiler.compile(
            Launchers.source("embedder"),
            "-I" + jdk + "/include",
            "-I" + jdk + "/include/linux",
            "-Wl,--no-as-needed,-rpath," + jdk + "/lib/server",
            jdk + "/lib/server/libjvm.so");
    Job job =
        Launchers.twoUnder("mpirun")
            .under(
                embedder.toString(),
                "-Djava.class.path=" + System.getProperty("java.class.path"),
                ChildJvmTest.Child.class.getName().replace('.', '/'));
    assertThat(job.java().assertSuccess().out()).contains("child of size 2");
  }
}
