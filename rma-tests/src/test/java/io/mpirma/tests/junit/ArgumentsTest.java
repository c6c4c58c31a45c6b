package io.mpirma.tests.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.mpirma.tests.rig.Setup;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The ranks run what the starting JVM reports. */
@Tag(Setup.LONG)
class ArgumentsTest {
  @Test
  void ranksWithOtherArgumentsFailTheTestAndDoNotRunIt() {
    SampleRun run = SampleRun.of(selectClass(ArgumentSamples.Differing.class));
    assertThat(run.output()).doesNotContain("ran");
    assertThat(run.thrown()).hasMessageContainingAll("reported as 1 [5]", "has 1 [1]", "List");
  }

  @Test
  void argumentsInAFixedOrderRun() {
    assertThat(SampleRun.of(selectClass(ArgumentSamples.Ordered.class)).assertPassed().output())
        .containsSubsequence("[rank 1] ran 5", "[rank 1] ran 1");
  }

  @Test
  void theRanksGetTheConfigurationParameters() {
    SampleRun.of(selectClass(ArgumentSamples.Configured.class), Map.of("sample.colour", "green"))
        .assertPassed();
  }
}
