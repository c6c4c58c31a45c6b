package io.mpirma.junit;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.BeforeTestExecutionCallback;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;

/** Makes a test for each size that an {@link MpiTest} lists. */
final class JobSizes implements TestTemplateInvocationContextProvider {
  @Override
  public boolean supportsTestTemplate(ExtensionContext context) {
    // By name, because a user's JUnit may lack it. JUnit asks this before it runs any invocation.
    if (Stream.of(context.getRequiredTestMethod().getAnnotations())
        .anyMatch(
            it ->
                it.annotationType()
                    .getName()
                    .equals("org.junit.jupiter.params.ParameterizedTest"))) {
      throw new ExtensionConfigurationException(
          "@MpiTest cannot share a method with @ParameterizedTest; put the arguments on a"
              + " @ParameterizedClass");
    }
    return true;
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext context) {
    MpiTest test =
        AnnotationSupport.findAnnotation(context.getRequiredTestMethod(), MpiTest.class)
            .orElseThrow();
    if (IntStream.of(test.ranks()).min().orElse(0) < 1 || test.timeoutSeconds() < 1) {
      throw new ExtensionConfigurationException(
          "@MpiTest needs ranks and timeoutSeconds of 1 or more, not %s and %s"
              .formatted(Arrays.toString(test.ranks()), test.timeoutSeconds()));
    }
    return IntStream.of(test.ranks())
        .mapToObj(ranks -> new Size(ranks, Duration.ofSeconds(test.timeoutSeconds())));
  }

  private record Size(int ranks, Duration timeout) implements TestTemplateInvocationContext {
    @Override
    public String getDisplayName(int index) {
      return ranks == 1 ? "1 rank" : ranks + " ranks";
    }

    @Override
    @SuppressWarnings("required.method.not.called") // The world is the rank's, which closes it.
    public List<Extension> getAdditionalExtensions() {
      RankTest.Running test = RankTest.running();
      return test == null
          ? List.of(new WorldParameter(null), new Delegation(ranks, timeout))
          : List.of(
              new WorldParameter(test.world()),
              new EarlyReport(test.failing()),
              (BeforeTestExecutionCallback) _ -> test.begin().run(),
              test.arguments());
    }
  }
}
