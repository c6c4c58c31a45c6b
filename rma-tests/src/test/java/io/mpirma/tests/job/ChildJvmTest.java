package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.Mpi;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A JVM that inherits a launcher's variables through another process. */
@Tag(Setup.LONG)
class ChildJvmTest {
  /** The child's main class. */
  static final class Child {
    private Child() {}

    public static void main(String[] args) {
      try (Mpi mpi = Mpi.init()) {
        mpi.world().barrier();
        System.out.println("child of size " + mpi.world().size());
      }
    }
  }

  private static void runChild() throws IOException, InterruptedException {
    Process child =
        new ProcessBuilder(
                Job.JAVA,
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName())
            .inheritIO()
            .start();
    assertThat(child.waitFor()).isZero();
  }

  private static Job on(String setup) {
    assumeTrue(Setup.isAll() || setup.equals("default"), "needs what scripts/test --ci installs");
    return Job.of(2).on(setup).within(30);
  }

  private static void assertChildIsAlone(Job job) {
    Job.Program parent =
        () -> {
          try (Mpi mpi = Mpi.init()) {
            if (mpi.world().rank() == 0) {
              runChild();
            }
            mpi.world().barrier();
          }
        };
    assertThat(job.run(parent).assertSuccess().out()).contains("child of size 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"default", "openmpi5", "mpich", "impi", "slurm", "mpich-slurm"})
  @Tag(Setup.EXHAUSTIVE)
  void theChildOfARankIsAJobOfOne(String setup) {
    assertChildIsAlone(on(setup));
  }

  @Test
  void theChildOfAnUnlaunchedRankIsAJobOfOne() {
    assertChildIsAlone(Job.unlaunched().within(30));
  }

  @Test
  void theChildOfAWrapperIsTheRank() {
    assertThat(on("default").run(ChildJvmTest::runChild).assertSuccess().out())
        .contains("child of size 2");
  }

  @Test
  void aWrapperThatHasMpiOnlyByPreloadingIsNoRank() {
    String wrapper = "LD_PRELOAD=$0 exec bash -c '\"$@\"; exit' - \"$@\"";
    Job.unlaunched()
        .under(Setup.conda("mpich/bin/mpiexec").toString(), "-n", "2")
        .under("bash", "-c", wrapper, Setup.conda("mpich/lib/libmpi.so.12").toString())
        .environment("UCX_ERROR_SIGNALS", "")
        .run(LibraryTest.expecting(2, "MPICH"))
        .assertSuccess();
  }

  @ParameterizedTest
  @CsvSource({"linked, 2", "started, 1"})
  void aProgramLinkedWithMpiIsTheRankOnlyOnceItHasStartedIt(String state, int ranks) {
    Launchers.twoUnder("mpirun")
        .under(CCompiler.compile(Launchers.source("wrapper"), "-pthread").toString(), state)
        .run(LibraryTest.expecting(ranks, ""))
        .assertSuccess();
  }

  @Test
  void aWrapperThatClosesHydrasSocketIsAnError() {
    on("mpich").run(ChildJvmTest::runChild).assertFailure("MpiException", "closed PMI_FD");
  }
}
