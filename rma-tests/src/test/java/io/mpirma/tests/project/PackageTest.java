package io.mpirma.tests.project;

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
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The installed artifact, as a stranger's project meets it. */
@Tag(Setup.LONG)
class PackageTest {
  private static final String JAR = "rma-core/target/rma-core-0.2.0.jar";
  private static final String POM =
      """
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>example</groupId><artifactId>hello</artifactId><version>1</version>
        <properties><maven.compiler.release>25</maven.compiler.release></properties>
        <dependencies>FROM_PAGE</dependencies>
        <build><plugins><plugin>
          <artifactId>maven-compiler-plugin</artifactId><version>3.14.1</version>
        </plugin><plugin>
          <artifactId>maven-resources-plugin</artifactId><version>3.5.0</version>
        </plugin><plugin>
          <artifactId>maven-surefire-plugin</artifactId><version>3.5.6</version>
        </plugin></plugins></build>
      </project>
      """;

  private static final String FAILING =
      """
        @io.mpirma.junit.MpiTest
        void failsOnPurpose(Communicator world) {
          System.out.println("said by " + world.rank());
          assertEquals(0, world.rank());
        }
      }
      """;

  @TempDir static Path copy;
  @TempDir Path project;

  private static Run.Result maven(Path project, String... arguments) {
    List<String> command = new ArrayList<>(List.of("mvn", "-B"));
    command.addAll(List.of(arguments));
    return new Run(command, Map.of("JAVA_HOME", System.getProperty("java.home")), project)
        .await(Duration.ofMinutes(4));
  }

  @BeforeAll
  static void installACopy() {
    Run.of(
            "sh",
            "-c",
            "cd \"$0\" && cp -r --parents pom.xml */pom.xml */src/main \"$1\"",
            "" + Setup.ROOT,
            "" + copy)
        .assertSuccess();
    maven(copy, "-Dquick", "-DskipTests", "install").assertSuccess();
  }

  /** The project has the dependency and the first program of a page. */
  private void writeProject(String page, String file, UnaryOperator<String> edit)
      throws IOException {
    String dependency =
        Files.readString(Setup.ROOT.resolve(page)).replaceFirst("(?s).*```xml(.*?)```.*", "$1");
    Files.writeString(project.resolve("pom.xml"), POM.replace("FROM_PAGE", dependency));
    Files.createDirectories(project.resolve(file).getParent());
    Files.writeString(project.resolve(file), edit.apply(ManualTest.programsOf(page).getFirst()));
  }

  @Test
  void aProjectWithOneDependencyRunsItsTestsOnRanks() throws IOException {
    writeProject(
        "docs/testing.md",
        "src/test/java/CounterTest.java",
        test -> test.replaceFirst("}\\s*$", FAILING));
    Run.Result result = maven(project, "-X", "test");
    assertThat(result.exit()).isNotZero();
    assertThat(result.out())
        .contains(
            "Tests run: 3, Failures: 1, Errors: 0",
            "expected: <0> but was: <1>",
            "thrown on rank 1 of 2",
            "said by 1",
            "io.mpirma:rma-core:jar")
        .doesNotContain("io.mpirma:rma-examples", "picocli", "jqwik");
  }

  @Test
  void theReadmesExampleBuildsAgainstTheInstalledJarAndRuns() throws IOException {
    assertThat(copy.resolve(JAR))
        .as("reproducible bytes")
        .hasSameBinaryContentAs(Setup.ROOT.resolve(JAR));
    writeProject("README.md", "src/main/java/Hello.java", UnaryOperator.identity());
    maven(project, "compiler:compile").assertSuccess();

    String classes = project.resolve("target/classes").toString();
    Path bindings = Setup.CACHE.resolve("mpi.jar");
    for (String more : Files.exists(bindings) ? List.of("", ":" + bindings) : List.of("")) {
      String jars = copy.resolve(JAR) + more;
      assertPrints("--enable-native-access=ALL-UNNAMED", "-cp", classes + ":" + jars, "Hello");
      assertPrints(
          "--enable-native-access=io.mpirma",
          "-p",
          jars,
          "--add-modules=ALL-MODULE-PATH",
          "-cp",
          classes,
          "Hello");
    }
  }

  private static void assertPrints(String... java) {
    Run.Result result = Job.of(2).java(java).assertSuccess();
    assertThat(result.out()).contains("rank 0 drew", "rank 1 drew", "of 2");
    assertThat(result.err()).doesNotContain("restricted method");
  }
}
