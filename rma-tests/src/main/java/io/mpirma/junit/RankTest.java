package io.mpirma.junit;

import io.mpirma.Communicator;
import io.mpirma.junit.internal.ConfigurationKeys;
import io.mpirma.junit.internal.RankTask;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Has a rank's own JUnit run one test, so that every extension and life-cycle method works there.
 */
record RankTest(
    String uniqueId,
    ClassArguments arguments,
    Map<String, String> properties,
    Map<String, String> configuration)
    implements RankTask {
  /** What the test that this rank is running was given. */
  record Running(
      Communicator world, Runnable begin, Consumer<Throwable> failing, ClassArguments arguments) {}

  private static volatile @Nullable Running running;

  static RankTest of(ExtensionContext context) {
    String id = context.getUniqueId();
    Map<String, String> properties = new HashMap<>();
    for (String name : System.getProperties().stringPropertyNames()) {
      properties.put(name, System.getProperty(name, ""));
    }
    return new RankTest(
        id.substring(id.lastIndexOf("[engine:")), // Without a suite around it.
        ClassArguments.of(context),
        properties,
        ConfigurationKeys.valuesIn(context));
  }

  /** Null outside a rank. */
  static @Nullable Running running() {
    return running;
  }

  @Override
  public void run(Communicator world, Runnable begin, Consumer<Throwable> failing)
      throws Throwable {
    running = new Running(world, begin, failing, arguments);
    properties.forEach(System.getProperties()::putIfAbsent);
    Results results = new Results();
    // Reports, and whether the test is disabled, are up to the JVM that sent it.
    LauncherFactory.create(
            LauncherConfig.builder()
                .enableTestExecutionListenerAutoRegistration(false)
                .enableLauncherSessionListenerAutoRegistration(false)
                .enablePostDiscoveryFilterAutoRegistration(false)
                .build())
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectUniqueId(uniqueId))
                .filters(EngineFilter.includeEngines("junit-jupiter"))
                .configurationParameters(configuration)
                .configurationParameter("junit.jupiter.conditions.deactivate", "*")
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                .build(),
            results);
    if (!results.thrown.isEmpty()) {
      throw results.thrown.getFirst();
    } else if (!results.ran) {
      throw new AssertionError("JUnit on this rank did not run " + uniqueId);
    }
  }

  private static final class Results implements TestExecutionListener {
    final List<Throwable> thrown = new ArrayList<>();
    boolean ran;

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
      ran |= test.isTest();
      result.getThrowable().ifPresent(thrown::add);
    }
  }
}
