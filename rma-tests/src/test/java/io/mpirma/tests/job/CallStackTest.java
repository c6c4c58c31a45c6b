package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.internal.unwind.CallStack;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a thread can tell of an exception that is passing through it. */
class CallStackTest {
  /** Notes whether an exception has caused its close. */
  static final class Probe implements AutoCloseable {
    private final CallStack opened = CallStack.current();
    private final List<Boolean> answers;

    Probe(List<Boolean> answers) {
      this.answers = answers;
    }

    @Override
    public void close() {
      answers.add(opened.exceptionSince().isPresent());
    }
  }

  private final List<Boolean> answers = new ArrayList<>();

  static void failIf(boolean wanted) {
    if (wanted) {
      throw new ArithmeticException("the cause");
    }
  }

  @SuppressWarnings("UnnecessaryMethodReference") // Its frame is what is being tested.
  static void withResources(List<Boolean> answers, boolean fail) {
    Probe wrapped = new Probe(answers);
    try (Probe _ = new Probe(answers);
        AutoCloseable _ = wrapped::close) {
      failIf(fail);
    } catch (Exception e) {
      assertThat(e).hasMessage("the cause");
    }
  }

  static void withFinally(List<Boolean> answers, boolean fail) {
    Probe probe = new Probe(answers);
    try {
      try {
        failIf(fail);
      } finally {
        probe.close();
      }
    } catch (ArithmeticException _) {
      probe.close();
    }
  }

  @Test
  void onlyTheExceptionalPathOfAStatementCounts() {
    withResources(answers, false);
    withFinally(answers, false);
    assertThat(answers).containsExactly(false, false, false);
    answers.clear();
    withResources(answers, true);
    withFinally(answers, true);
    assertThat(answers).containsExactly(true, true, true, false);
  }

  @Test
  void whatAHandlerOpensItClosesHealthilyUnlessItFailsToo() {
    for (boolean again : List.of(false, true)) {
      assertThatThrownBy(
              () -> {
                try {
                  failIf(true);
                } catch (ArithmeticException e) {
                  withResources(answers, again);
                  try (Probe _ = new Probe(answers)) {
                    failIf(again);
                  }
                  throw e;
                }
              })
          .hasMessage("the cause");
    }
    assertThat(answers).containsExactly(false, false, false, true, true, true);
  }

  @Test
  void aHandlerThatGoesBackIntoALoopIsHealthy() {
    Probe probe = new Probe(answers);
    assertThatThrownBy(
            () -> {
              while (true) {
                failIf(!answers.isEmpty());
                try {
                  failIf(true);
                } catch (ArithmeticException _) {
                  probe.close();
                }
              }
            })
        .hasMessage("the cause");
    assertThat(answers).containsExactly(false);
  }

  /**
   * The agent shifts the healthy close by a few bytes for each branch, across the exceptional one.
   */
  @Test
  void underAnAgentNoHealthyCloseCountsAndTheLineTableStillFindsAnException(@TempDir Path folder)
      throws IOException {
    StringBuilder program =
        new StringBuilder(
            """
            import io.mpirma.internal.unwind.CallStack;
            public class Shifted implements AutoCloseable {
              CallStack opened = CallStack.current();
              static int n;
              public void close() { System.out.print(opened.exceptionSince().isPresent() ? 1 : 0); }
              public static void main(String[] args) throws Exception {
                for (var method : Shifted.class.getDeclaredMethods()) {
                  if (method.getName().startsWith("healthy")) method.invoke(null);
                }
                try (Shifted it = new Shifted()) {
                  throw new ArithmeticException();
                } catch (ArithmeticException e) {}
              }
            """);
    for (int branches = 0; branches < 4; branches++) {
      for (int padding = 0; padding < 12; padding++) {
        program.append(
            "static void healthy%d_%d() { Shifted it = new Shifted(); int i = n; try { %s } finally { it.close(); %s } }\n"
                .formatted(
                    branches,
                    padding,
                    "i++;" + "if (n > 9) i++;".repeat(branches),
                    "i++;".repeat(padding / 2) + "i = 0;".repeat(padding % 2)));
      }
    }
    Path source = Files.writeString(folder.resolve("Shifted.java"), program.append("}"));
    String classes = System.getProperty("java.class.path");
    Run.of(Job.JAVA + "c", "-proc:none", "-cp", classes, source.toString()).assertSuccess();
    String agent =
        Stream.of(classes.split(File.pathSeparator))
            .filter(it -> it.contains("jacoco"))
            .findAny()
            .orElseThrow();
    Run.Result result =
        Run.of(
            Job.JAVA,
            "-javaagent:" + agent + "=output=none",
            "-cp",
            folder + ":" + classes,
            "Shifted");
    assertThat(result.assertSuccess().out()).isEqualTo("0".repeat(48) + "1");
  }
}
