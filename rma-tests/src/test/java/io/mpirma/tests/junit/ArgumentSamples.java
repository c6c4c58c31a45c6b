package io.mpirma.tests.junit;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.junit.MpiTest;
import java.util.List;
import java.util.Set;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A user's tests that depend on what they are given. Only {@link ArgumentsTest} runs them. */
final class ArgumentSamples {
  private ArgumentSamples() {}

  /** As the first element of a {@code Set} may be, but every time. */
  static List<Integer> differentOnTheRanks() {
    return System.getenv("PMIX_RANK") == null && System.getenv("PMI_RANK") == null
        ? List.of(5)
        : List.of(1);
  }

  @ParameterizedClass(name = "{index}")
  @MethodSource("io.mpirma.tests.junit.ArgumentSamples#differentOnTheRanks")
  static class Differing {
    @Parameter int k;

    @MpiTest(ranks = 1)
    void runs() {
      System.out.println("ran " + k);
    }
  }

  @ParameterizedClass
  @MethodSource("arguments")
  @SuppressWarnings("ArrayRecordComponent") // JUnit never compares it.
  record Ordered(int k, long[] array, Set<Integer> set, IntSupplier function) {
    static List<Arguments> arguments() {
      return List.of(5, 1).stream()
          .map(
              k ->
                  Arguments.of(
                      k,
                      new long[] {k},
                      Named.of("digits", Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9)),
                      Named.<IntSupplier>of("constant", () -> k)))
          .toList();
    }

    @MpiTest
    void runs() {
      System.out.println("ran " + function.getAsInt());
    }
  }

  static final class Configuration implements BeforeEachCallback {
    static String colour = "unset";

    @Override
    public void beforeEach(ExtensionContext context) {
      colour = context.getConfigurationParameter("sample.colour").orElse("unset");
    }
  }

  @ExtendWith(Configuration.class)
  static class Configured {
    @MpiTest
    void runs() {
      assertThat(Configuration.colour).isEqualTo("green");
    }
  }
}
