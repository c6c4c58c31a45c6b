package io.mpirma.tests.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Test;

/** What the tools jar says of itself. */
class ToolsJarTest {
  private static final String LICENCES = "META-INF/licenses/";

  @Test
  void itsFirstClassLoadsOnJava8() throws IOException {
    try (JarFile jar = new JarFile(Setup.EXAMPLES_JAR.toFile())) {
      String main = jar.getManifest().getMainAttributes().getValue("Main-Class");
      JarEntry entry = jar.getJarEntry(main.replace('.', '/') + ".class");
      assertThat(ClassFile.of().parse(jar.getInputStream(entry).readAllBytes()).majorVersion())
          .isEqualTo(ClassFile.JAVA_8_VERSION);
    }
  }

  @Test
  void anOldJavaIsToldWhatToGet() {
    Path java = Path.of("/usr/lib/jvm/java-17-openjdk-amd64/bin/java");
    assumeTrue(Files.exists(java), "needs Debian's Java 17");
    Run.of("" + java, "-jar", "" + Setup.EXAMPLES_JAR, "run", "doctor")
        .assertFailure("needs JDK 25", "this is Java 17", "https://");
  }

  @Test
  void theHelpGroupsTheCommands() {
    assertThat(Job.unlaunched().example("--help").assertSuccess().out())
        .containsSubsequence(
            "Tools", " run ", " doctor ", " charts ", "Examples", " heat ", "Benchmarks", " ring ")
        .containsOnlyOnce(" doctor ");
  }

  @Test
  void theVersionIsTheProjects() throws IOException {
    String out = Job.unlaunched().example("--version").assertSuccess().out();
    assertThat(Files.readString(Setup.ROOT.resolve("pom.xml")))
        .containsIgnoringWhitespaces(
            "<artifactId>%s</artifactId><version>%s</version>"
                .formatted((Object[]) out.split(" ", 2)));
  }

  /** A library's licence is in the file that has the name of its package. */
  @Test
  void everyBundledLibraryHasItsLicence() throws IOException {
    try (JarFile jar = new JarFile(Setup.EXAMPLES_JAR.toFile())) {
      List<String> files = jar.stream().map(JarEntry::getName).toList();
      List<String> licensed =
          files.stream()
              .filter(it -> it.startsWith(LICENCES) && it.endsWith(".txt"))
              .map(it -> it.substring(LICENCES.length(), it.length() - 3).replace('.', '/'))
              .toList();
      List<String> bundled =
          files.stream()
              .filter(it -> it.endsWith(".class") || it.endsWith(".so"))
              .map(it -> it.replaceFirst("^(META-INF/versions|linux)/\\w+/", ""))
              .map(it -> it.substring(0, it.lastIndexOf('/') + 1))
              .filter(it -> !it.startsWith("io/mpirma/"))
              .distinct()
              .toList();
      assertThat(bundled).allMatch(it -> licensed.stream().anyMatch(it::startsWith), "licensed");
      assertThat(licensed).allMatch(it -> bundled.stream().anyMatch(b -> b.startsWith(it)), "used");
      assertThat(files).contains(LICENCES + "Apache-2.0", "META-INF/NOTICE");
    }
  }
}
