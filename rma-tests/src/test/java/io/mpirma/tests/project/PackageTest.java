package io.mpirma.tests.project;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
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
@Tag(Setup.EXHAUSTIVE)
class PackageTest {
  private static final String JAR = "rma-core/target/rma-core-0.4.0.jar";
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
            "cd \"$0\" && cp -r --parents LICENSE pom.xml */pom.xml */src/main \"$1\"",
            "" + Setup.ROOT,
            "" + copy)
        .assertSuccess();
    assertThat(maven(copy, "-Dquick", "-DskipTests", "-Pdocs", "install").assertSuccess().out())
        .contains("rma-examples-0.4.0-tools.jar");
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

  @Test
  void everyJarCarriesTheLicence() throws IOException {
    List<String> jars = new ArrayList<>(List.of("rma-examples/target/rma-examples.jar"));
    for (String library : List.of("rma-core", "rma-tests")) {
      for (String kind : List.of("", "-sources", "-javadoc")) {
        jars.add(library + "/target/" + library + "-0.4.0" + kind + ".jar");
      }
    }
    for (String jar : jars) {
      try (FileSystem files = FileSystems.newFileSystem(copy.resolve(jar))) {
        assertThat(Files.readString(files.getPath("META-INF/LICENSE")))
            .as(jar)
            .startsWith(Files.readString(Setup.ROOT.resolve("LICENSE")));
      }
    }
  }

  @Test
  void theCoreExportsOnlyItsApiAndLinksIntoAnImage() throws IOException {
    assertThat(
            ModuleFinder.of(copy.resolve(JAR))
                .find("io.mpirma")
                .orElseThrow()
                .descriptor()
                .exports())
        .extracting(ModuleDescriptor.Exports::source)
        .contains(
            "io.mpirma",
            "io.mpirma.async",
            "io.mpirma.device",
            "io.mpirma.global",
            "io.mpirma.mailbox",
            "io.mpirma.ring")
        .noneMatch(name -> name.contains("internal"));
    Path image = project.resolve("image");
    Run.of(
            Path.of(Job.JAVA).resolveSibling("jlink").toString(),
            "-p",
            "" + copy.resolve(JAR),
            "--add-modules=io.mpirma",
            "--output=" + image)
        .assertSuccess();
    Path source =
        Files.writeString(
            project.resolve("Hello.java"), ManualTest.programsOf("README.md").getFirst());
    Run.of(Job.JAVA + "c", "-proc:none", "-cp", "" + copy.resolve(JAR), "" + source)
        .assertSuccess();
    assertThat(
            Run.of(
                    image + "/bin/java",
                    "--enable-native-access=io.mpirma",
                    "-cp",
                    "" + project,
                    "Hello")
                .assertSuccess()
                .out())
        .contains("rank 0 drew 0 of 1");

    Path tools = copy.resolve("rma-examples/target/rma-examples.jar");
    assertThat(
            Run.of(
                    Job.JAVA,
                    "-jar",
                    "" + tools,
                    "run",
                    "--ranks",
                    "3",
                    "-cp",
                    "" + project,
                    "Hello",
                    "--ranks")
                .assertSuccess()
                .out())
        .contains("rank 2 drew", "of 3");
  }

  private static void assertPrints(String... java) {
    Run.Result result = Job.of(2).java(java).assertSuccess();
    assertThat(result.out()).contains("rank 0 drew", "rank 1 drew", "of 2");
    assertThat(result.err()).doesNotContain("restricted method");
  }
}
