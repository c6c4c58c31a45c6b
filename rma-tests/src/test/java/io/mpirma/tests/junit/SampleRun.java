package io.mpirma.tests.junit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** What JUnit reports of one of the {@link Samples}, by display name, and what that printed. */
record SampleRun(Map<String, TestExecutionResult> results, String output) {
  static SampleRun of(String name) {
    Method method =
        Stream.of(Samples.class.getDeclaredMethods())
            .filter(it -> it.getName().equals(name))
            .findFirst()
            .orElseThrow();
    return of(DiscoverySelectors.selectMethod(Samples.class, method));
  }

  static SampleRun of(DiscoverySelector selector) {
    return of(selector, Map.of());
  }

  static SampleRun of(DiscoverySelector selector, Map<String, String> configuration) {
    Map<String, TestExecutionResult> results = new LinkedHashMap<>();
    TestExecutionListener listener =
        new TestExecutionListener() {
          @Override
          public void executionFinished(TestIdentifier test, TestExecutionResult result) {
            if (test.isTest() || result.getThrowable().isPresent()) {
              results.put(test.getDisplayName(), result);
            }
          }
        };
    PrintStream out = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, UTF_8));
    try {
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request()
                  .selectors(selector)
                  .configurationParameters(configuration)
                  .filters(EngineFilter.includeEngines("junit-jupiter"))
                  .build(),
              listener);
    } finally {
      System.setOut(out);
    }
    return new SampleRun(results, output.toString(UTF_8));
  }

  SampleRun assertPassed() {
    assertThat(results).isNotEmpty();
    results
        .values()
        .forEach(
            result -> assertThat(result.getThrowable().orElse(null)).doesNotThrowAnyException());
    return this;
  }

  Throwable thrown() {
    assertThat(results).hasSize(1);
    return results.values().iterator().next().getThrowable().orElseThrow();
  }

  List<ProcessHandle> processes() {
    return Pattern.compile("in process (\\d+)")
        .matcher(output)
        .results()
        .flatMap(match -> ProcessHandle.of(Long.parseLong(match.group(1))).stream())
        .toList();
  }
}
