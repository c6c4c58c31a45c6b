package io.mpirma.tests.project;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Does what a reader of the tutorial, or of the Javadoc's front page, is told to do. */
@Tag(Setup.LONG)
class TutorialTest {
  private static final String SAVED = "[Ss]ave this as `(.*?)`.*?```\\w+\n(.*?)```";
  private static final String COMMAND_AND_OUTPUT = "```sh\n(.*?)```.*?```text\n(.*?)```";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5})
  @Execution(ExecutionMode.CONCURRENT)
  void aStepsCommandsPrintWhatThePageShows(int number) throws IOException {
    String step = step(number);
    saveFilesOf(step);
    for (MatchResult shown : find(COMMAND_AND_OUTPUT, step)) {
      assertThat(shell(shown.group(1)).lines())
          .containsExactlyInAnyOrderElementsOf(shown.group(2).lines().toList());
    }
  }

  /** Maven would need the library installed. {@link PackageTest} builds with this dependency. */
  @Test
  void theLastStepsTestPassesOnRanks() throws Exception {
    String step = step(6);
    saveFilesOf(step);
    assertThat(folder.resolve("pom.xml"))
        .content()
        .containsIgnoringWhitespaces(
            find("<dependency>.*?</dependency>", read("docs/testing.md")).getFirst().group());
    compile(folder.resolve("src/test/java/TicketTest.java"));

    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      LauncherFactory.create()
          .execute(
              LauncherDiscoveryRequestBuilder.request()
                  .selectors(selectClass(loader.loadClass("TicketTest")))
                  .filters(EngineFilter.includeEngines("junit-jupiter"))
                  // Or this thread would run other tests while it waits for that one.
                  .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                  .build(),
              listener);
    }
    TestExecutionSummary summary = listener.getSummary();
    assertThat(summary.getFailures().stream().map(it -> it.getException())).isEmpty();
    assertThat(find(COMMAND_AND_OUTPUT, step).getFirst().group(2))
        .startsWith("Tests run: " + summary.getTestsSucceededCount() + ", Failures: 0");
  }

  @Test
  void theJavadocsExampleCompiles() throws IOException {
    String overview = read("rma-core/src/main/javadoc/overview.html");
    String program = find("\\{@snippet .*?:\n(.*?\n}\n)}", overview).getFirst().group(1);
    compile(Files.writeString(folder.resolve("Hello.java"), program));
  }

  private static String read(String file) throws IOException {
    return Files.readString(Setup.ROOT.resolve(file));
  }

  private static String step(int number) throws IOException {
    return find("\n## " + number + "\\. .*?\n## ", read("docs/tutorial.md")).getFirst().group();
  }

  private static List<MatchResult> find(String pattern, String text) {
    List<MatchResult> found =
        Pattern.compile(pattern, Pattern.DOTALL).matcher(text).results().toList();
    assertThat(found).as("matches of %s", pattern).isNotEmpty();
    return found;
  }

  private void saveFilesOf(String step) throws IOException {
    for (MatchResult saved : find(SAVED, step)) {
      Path file = folder.resolve(saved.group(1));
      Files.createDirectories(file.getParent());
      Files.writeString(file, saved.group(2));
    }
  }

  private String shell(String commands) {
    Map<String, String> environment =
        Map.of(
            "tools",
            Setup.EXAMPLES_JAR.toString(),
            "PATH",
            Path.of(Job.JAVA).getParent() + ":" + System.getenv("PATH"),
            // Most of a rank's time goes to compiling its source, which these shorten.
            "JDK_JAVA_OPTIONS",
            "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:+UseSerialGC");
    return new Run(List.of("sh", "-ec", commands), environment, folder)
        .await(Duration.ofMinutes(2))
        .assertSuccess()
        .out();
  }

  private void compile(Path source) {
    String[] arguments = {"-proc:none", "-d", "" + folder, "" + source};
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments))
        .as("javac's exit status")
        .isZero();
  }
}
