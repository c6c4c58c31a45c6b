package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tools jar under signals. */
class StopTest {
  private static final Duration LIMIT = Duration.ofSeconds(60);

  /** It prints the files of {@code /dev/shm} that it has mapped. */
  private static final String WAITS =
      """
      import io.mpirma.*;

      void main() throws Exception {
        Mpi mpi = Mpi.init();
        Path hook = Path.of("hook" + mpi.world().rank());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> hook.toFile().mkdir()));
        Window.allocate(mpi.world(), RmaElement.INT8, 1);
        Files.lines(Path.of("/proc/self/maps"))
            .filter(it -> it.contains("/dev/shm/"))
            .forEach(it -> IO.println(it.substring(it.indexOf("/dev/shm/"))));
        mpi.world().barrier();
        IO.println("waiting");
        Thread.currentThread().join();
      }
      """;

  @TempDir Path folder;

  /** In a process group of its own, as a shell starts it on a terminal. */
  private Run run(String arguments) {
    String line = "exec setsid env --default-signal \"$0\" -jar \"$1\" run --ranks=2 " + arguments;
    return new Run(List.of("sh", "-c", line, Job.JAVA, "" + Setup.EXAMPLES_JAR), Map.of(), folder);
  }

  /** A terminal's Ctrl-C goes to the whole group; a {@code kill} to the one process. */
  @ParameterizedTest
  @ValueSource(strings = {"-INT -", "-TERM "})
  @Tag(Setup.EXHAUSTIVE)
  void runStopsTheRanksAsTheLauncherAloneDoes(String signal) throws Exception {
    Files.writeString(folder.resolve("Waits.java"), WAITS);
    Run run = run("Waits.java");
    run.awaitOutput("waiting", LIMIT);
    Run.of("sh", "-c", "kill " + signal + run.process().pid()).assertSuccess();
    Run.Result result = run.await(LIMIT);
    assertThat(result.exit()).isNotZero();
    assertThat(folder.toFile().list()).as("%s", result).contains("hook0", "hook1");
    assertThat(result.out().lines().filter(it -> it.startsWith("/dev/shm/")).map(Path::of))
        .isNotEmpty()
        .allSatisfy(it -> assertThat(it).doesNotExist());
  }

  @Test
  @Tag(Setup.LONG)
  void heatSavesTheStepThatItHadReachedAtSigterm() throws IOException, InterruptedException {
    Path stopped = folder.resolve("stopped.npy");
    Path whole = folder.resolve("whole.npy");
    heat(1, stopped);
    Files.copy(stopped, whole);
    Run run = run("heat --size=200 --steps=100000000 --checkpoint=" + stopped);
    run.awaitOutput("going on from", LIMIT);
    run.process().children().findFirst().orElseThrow().destroy();
    String out = run.await(LIMIT).assertStatus(143).out();
    assertThat(out).contains("stopped after step ");
    heat(Integer.parseInt(out.replaceFirst("(?s).*after step (\\d+).*", "$1")), whole);
    assertThat(stopped).hasSameBinaryContentAs(whole);
  }

  private static void heat(int steps, Path checkpoint) {
    Job.unlaunched()
        .example("heat", "--size=200", "--steps=" + steps, "--checkpoint=" + checkpoint)
        .assertSuccess();
  }
}
