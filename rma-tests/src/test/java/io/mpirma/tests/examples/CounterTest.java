package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.nio.file.Files;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag(Setup.LONG)
class CounterTest {
  private static final String RUN = Setup.ROOT + "/scripts/run";

  @Test
  void theScriptRunsTheDemoThroughTheBindingsWhereTheyExist() {
    // This locale has digits of its own.
    String locale = "-Duser.language=fa";
    Run.Result result = Run.of(RUN, locale, "counter", "--ranks", "4", "--increments", "10000");
    assertThat(result.assertSuccess().out())
        .contains(
            "total 40000", "40000 of 40000 tickets drawn exactly once", "tickets/s", ", direct")
        .contains(Files.exists(Setup.CACHE.resolve("mpi.jar")) ? "Java bindings" : "Mpi.init()");
  }

  @Test
  void theBindingsCanBeDeclined() {
    Run.Result result = Run.of(RUN, "counter", "-n", "1", "--no-bindings", "--increments=7");
    assertThat(result.assertSuccess().out()).contains("total 7", "Mpi.init()");
  }

  @ParameterizedTest
  @ValueSource(strings = {"--increments=0", "--bogus"})
  void aBadOptionGetsOneUsageMessage(String option) {
    assertThat(Job.of(2).example("counter", option).assertFailure("Usage").err())
        .containsOnlyOnce("Usage:");
  }

  @Test
  void aBadNumberOfRanksIsRefusedBeforeAnyLaunch() {
    Run.of(RUN, "counter", "--ranks", "four")
        .assertFailure("--ranks needs a whole number", "Usage");
  }
}
