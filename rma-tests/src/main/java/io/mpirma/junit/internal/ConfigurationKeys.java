package io.mpirma.junit.internal;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestPlan;

/**
 * Notes the keys of JUnit's configuration parameters, which an extension can read but not list.
 * JUnit loads it as a service.
 */
public final class ConfigurationKeys implements TestExecutionListener {
  private static final Set<String> KEYS = ConcurrentHashMap.newKeySet();

  /** Those parameters of any launch in this JVM that have a value for this test. */
  public static Map<String, String> valuesIn(ExtensionContext test) {
    Map<String, String> values = new HashMap<>();
    for (String key : KEYS) {
      test.getConfigurationParameter(key).ifPresent(value -> values.put(key, value));
    }
    return values;
  }

  @Override
  public void testPlanExecutionStarted(TestPlan plan) {
    plan.getConfigurationParameters().keySet().stream()
        .filter(key -> !key.isBlank())
        .forEach(KEYS::add);
  }
}
