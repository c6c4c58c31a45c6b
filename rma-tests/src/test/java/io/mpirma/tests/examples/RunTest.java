package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The tools' {@code run} and {@code scripts/run}, with a program in each form that java takes. */
class RunTest {
  private static final String PROGRAM =
      """
      package app;

      public class App {
        public static void premain(String options) {}

        public static void main(String[] args) {
          try (var mpi = io.mpirma.Mpi.init()) {
            if (mpi.world().rank() > 0) {
              return;
            }
            System.out.printf(
                "%s ranks, assertions %s, picocli %s, %s%n",
                mpi.world().size(),
                App.class.desiredAssertionStatus(),
                App.class.getClassLoader().getResource("picocli/CommandLine.class"),
                java.util.List.of(args));
          }
        }
      }
      """;

  /** Words that a launcher, a shell or {@code run} might take for its own. */
  private static final List<String> ARGUMENTS =
      List.of(":", "-n", "7", "--mca", "a", "b", "", "=", "$x 'y' *", "--help", "--", "doctor");

  private static final List<String> RUN = List.of(Job.JAVA, "-jar", "" + Setup.EXAMPLES_JAR, "run");

  @TempDir static Path folder;

  private static Path write(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  private static void tool(String name, String... arguments) {
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }

  @BeforeAll
  static void buildTheProgram() throws IOException {
    Files.createDirectory(folder.resolve("app"));
    Path source = write("app/App.java", PROGRAM);
    Path module = Files.createDirectory(folder.resolve("module")).resolve("module-info.java");
    Files.writeString(module, "open module app { requires io.mpirma; }");
    Path manifest = write("manifest", "Main-Class: app.App\nPremain-Class: app.App\n");
    write("options", "-ea -cp app.jar");
    String library = Setup.ROOT + "/rma-core/target/rma-core-0.4.0.jar";
    String classes = folder + "/sort"; // Also the name of a command.
    tool("javac", "-proc:none", "-p", library, "-d", classes, "" + source, "" + module);
    tool("jar", "-cfm", folder + "/app.jar", "" + manifest, "-C", classes, ".");
  }

  private static void assertRuns(List<String> tool, String words) {
    List<String> command = new ArrayList<>(tool);
    command.addAll(List.of(words.split(" ")));
    command.addAll(ARGUMENTS);
    Run.Result result = new Run(command, Map.of(), folder).await(Duration.ofMinutes(2));
    assertThat(result.assertSuccess().out())
        .contains("2 ranks, assertions true, picocli null, " + ARGUMENTS);
    assertThat(result.err()).doesNotContain("WARNING: ");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-ea --add-modules java.sql --enable-preview -javaagent:app.jar -n 2 -cp sort app.App",
        "--ranks=2 -ea -jar app.jar"
      })
  void itTakesWhatJavaTakes(String words) {
    assertRuns(RUN, words);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-n 2 -ea -p app.jar -m app/app.App",
        "-n 2 -ea --module-path=app.jar --add-modules app app.App",
        "-n 2 -ea --class-path=app.jar app.App",
        "-n 2 @options app.App",
        "-ea --source 25 --ranks 2 app/App.java"
      })
  @Tag(Setup.EXHAUSTIVE)
  void itTakesTheRarerFormsToo(String words) {
    assertRuns(RUN, words);
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void theScriptTakesTheSameOnASetUp() {
    assertRuns(
        List.of(Setup.ROOT + "/scripts/run", "--on", Setup.NAME), "-ea -n 2 -cp sort app.App");
  }

  @Test
  void itsHelpNamesNoOptionOfTheScript() {
    assertThat(Job.unlaunched().example("run", "--help").assertSuccess().out())
        .contains("-n, --ranks")
        .doesNotContain("--on", "--trace");
  }

  @Test
  void optionsWithoutAProgramAreRefusedBeforeAnyLaunch() {
    Job.unlaunched().example("run", "-ea", "-cp", "classes").assertFailure("name a program");
  }
}
