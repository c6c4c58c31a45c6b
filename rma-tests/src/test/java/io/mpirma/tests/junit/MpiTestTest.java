package io.mpirma.tests.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Setup;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

/** {@code @MpiTest} as a user meets it: under the {@code mpiexec} on the {@code PATH}. */
@Tag(Setup.LONG)
class MpiTestTest {
  @Test
  void eachSizeRunsOnItsRanksWithTheClassesLifeCycle() {
    SampleRun run = SampleRun.of("passes").assertPassed();
    assertThat(run.results()).containsOnlyKeys("1 rank", "3 ranks");
    assertThat(run.output()).contains("[rank 2] after rank 2").doesNotContain("unset");
    assertThat(run.processes())
        .hasSize(4)
        .doesNotHaveDuplicates()
        .doesNotContain(ProcessHandle.current());
    SampleRun.of(DiscoverySelectors.selectNestedClass(List.of(Samples.class), Samples.Inner.class))
        .assertPassed();
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aFailureIsTheRanksOwnWithItsOutput() {
    assertThat(SampleRun.of("failsOnRankOne").thrown())
        .isInstanceOf(AssertionFailedError.class)
        .hasMessage("expected: <1> but was: <0>")
        .hasStackTraceContaining("Samples.failsOnRankOne")
        .hasStackTraceContaining(
            "thrown on rank 1 of 2, which printed:\nabout to compare on rank 1")
        .hasStackTraceContaining("also on rank 0 of 2");
    assertThat(SampleRun.of("throwsWhatCannotBeSerialized").thrown())
        .hasMessageContaining("IllegalStateException: outer")
        .hasStackTraceContaining("inner /");
    assertThat(SampleRun.of("failsBeforeACleanUpThatWaits").thrown())
        .hasMessage("expected: <0> but was: <1>");
    assertThat(SampleRun.of("exits").thrown()).hasMessageContaining("the JVM of rank 1 ended");
    assertThat(SampleRun.of("hasNoRanks").thrown()).hasMessageContaining("1 or more, not [0]");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void anAssumptionOnOneRankSkipsUnlessAnotherFails() {
    assertThat(SampleRun.of("skipsOnOneRankAndFailsLateOnTheOther").thrown()).hasMessage("late");
    assertThat(SampleRun.of("skipsUnderAWaitingSender").thrown())
        .isInstanceOf(TestAbortedException.class);
    assertThat(SampleRun.of("skipsOnRankOne").thrown())
        .isInstanceOf(TestAbortedException.class)
        .hasMessageContaining("only on rank 0");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aHangShowsEveryRanksThreadsAndEndsThem() {
    List<ProcessHandle> ranks = SampleRun.of("isClean").processes();
    Throwable thrown = SampleRun.of("hangs").thrown();
    assertThat(thrown).hasMessage("timed out after 3 s; still running: ranks [0, 1] of 2");
    assertThat(thrown.getSuppressed()[0])
        .hasMessageContainingAll("hanging", "Communicator.barrier");
    assertThat(thrown.getSuppressed()[1])
        .hasMessageContainingAll("hanging", "Thread.sleep")
        .hasMessageNotContainingAny("Reference Handler", "Signal Dispatcher", "mpi-rma-tests");
    assertAllEnd(ranks);
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aJobIsKeptUnlessATestLeavesSomethingBehind() {
    List<ProcessHandle> kept = SampleRun.of("leavesAProperty").assertPassed().processes();
    assertThat(SampleRun.of("isClean").assertPassed().processes()).hasSize(2).isEqualTo(kept);
    for (String untidy : List.of("leavesAWindow", "breaksTheWorld", "leavesAThread")) {
      SampleRun.of(untidy).assertPassed();
      List<ProcessHandle> next = SampleRun.of("isClean").assertPassed().processes();
      assertThat(next).as(untidy).hasSize(2).doesNotContainAnyElementsOf(kept);
      kept = next;
    }
  }

  @Test
  void aParameterizedTestIsRefusedOnce() {
    assertThat(SampleRun.of("isParameterized").thrown())
        .hasMessageContaining("@ParameterizedClass");
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void theTimeoutStartsWithTheBody() {
    SampleRun.of(
            DiscoverySelectors.selectNestedClass(List.of(Samples.class), Samples.SlowSetUp.class))
        .assertPassed();
  }

  /** JaCoCo's file names each class of which some line ran; a window is made on the ranks only. */
  @Test
  @Tag(Setup.EXHAUSTIVE)
  void coverageCountsWhatTheRanksRan(@TempDir Path folder) throws IOException {
    Path data = folder.resolve("jacoco.exec");
    String agent =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(it -> it.contains("jacoco.agent"))
            .findAny()
            .orElseThrow();
    Job.unlaunched()
        .option("-javaagent:" + agent + "=destfile=" + data + ",includes=io.mpirma.Window")
        .run(() -> SampleRun.of("leavesAWindow").assertPassed())
        .assertSuccess();
    assertThat(Files.readString(data, StandardCharsets.ISO_8859_1)).contains("io/mpirma/Window");
  }

  @Test
  void withoutMpiTheMessageSaysWhatToInstall() {
    Job.unlaunched()
        .environment("PATH", "/nowhere")
        .run(
            () ->
                assertThat(SampleRun.of("isClean").thrown())
                    .hasMessageContainingAll("no mpiexec", "/nowhere", "Install Open MPI"))
        .assertSuccess();
  }

  @ParameterizedTest
  @ValueSource(strings = {"openmpi5", "mpich", "impi"})
  @Tag(Setup.EXHAUSTIVE)
  void otherBuildsNeedNoConfigurationEither(String build) {
    Job.unlaunched()
        .environment("PATH", Setup.conda(build + "/bin") + ":" + System.getenv("PATH"))
        .run(() -> SampleRun.of("passes").assertPassed())
        .assertSuccess();
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void noProcessOutlivesATestJvmThatIsKilled() {
    String ids =
        Job.unlaunched()
            .run(
                () -> {
                  SampleRun.of("isClean").assertPassed();
                  Thread.startVirtualThread(() -> SampleRun.of("hangs"));
                  PrintStream out =
                      new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
                  Thread.sleep(1_500);
                  ProcessHandle.current().descendants().forEach(child -> out.println(child.pid()));
                  Runtime.getRuntime().halt(0);
                })
            .assertSuccess()
            .out();
    assertThat(ids.lines()).hasSizeGreaterThanOrEqualTo(3);
    assertAllEnd(ids.lines().flatMap(id -> ProcessHandle.of(Long.parseLong(id)).stream()).toList());
  }

  /** An orphan that nobody reaps has no command. */
  private static void assertAllEnd(List<ProcessHandle> processes) {
    assertThat(processes).isNotEmpty();
    for (int i = 0;
        i < 200 && processes.stream().anyMatch(it -> it.info().command().isPresent());
        i++) {
      LockSupport.parkNanos(100_000_000);
    }
    assertThat(processes).allMatch(it -> it.info().command().isEmpty());
  }
}
