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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The installed artifact, as a stranger's project meets it. */
class PackageTest {
  private static final String JAR = "rma-core/target/rma-core-0.1.1.jar";
  private static final String POM =
      """
      <project>
        <modelVersion>4.0.0</modelVersion>
        <groupId>example</groupId><artifactId>hello</artifactId><version>1</version>
        <properties><maven.compiler.release>25</maven.compiler.release></properties>
        <dependencies>FROM_README</dependencies>
        <build><plugins><plugin>
          <artifactId>maven-compiler-plugin</artifactId><version>3.14.1</version>
        </plugin></plugins></build>
      </project>
      """;

  @TempDir Path folder;

  private static void maven(Path project, String... arguments) {
    List<String> command = new ArrayList<>(List.of("mvn", "-B", "-q"));
    command.addAll(List.of(arguments));
    new Run(command, Map.of("JAVA_HOME", System.getProperty("java.home")), project)
        .await(Duration.ofMinutes(4))
        .assertSuccess();
  }

  @Test
  void theReadmesExampleBuildsAgainstTheInstalledJarAndRuns() throws IOException {
    Path copy = Files.createDirectory(folder.resolve("a copy"));
    Run.of(
            "sh",
            "-c",
            "cd \"$0\" && cp -r --parents pom.xml */pom.xml rma-core/src \"$1\"",
            "" + Setup.ROOT,
            "" + copy)
        .assertSuccess();
    maven(copy, "-Dquick", "-pl", "rma-core", "install");
    assertThat(copy.resolve(JAR))
        .as("reproducible bytes")
        .hasSameBinaryContentAs(Setup.ROOT.resolve(JAR));

    Path project = folder.resolve("hello");
    Path sources = Files.createDirectories(project.resolve("src/main/java"));
    String readme = Files.readString(Setup.ROOT.resolve("README.md"));
    Files.writeString(
        project.resolve("pom.xml"),
        POM.replace("FROM_README", readme.replaceFirst("(?s).*```xml(.*?)```.*", "$1")));
    Files.writeString(sources.resolve("Hello.java"), ManualTest.programsOf("README.md").getFirst());
    maven(project, "compiler:compile");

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
