package io.mpirma.tests.project;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.global.Box;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final List<String> TOP_DOWN =
      List.of(
          "io.mpirma.global",
          "io.mpirma.mailbox",
          "io.mpirma.async",
          "io.mpirma.device",
          "io.mpirma.ring",
          "io.mpirma.openmpi",
          "io.mpirma.internal.grid",
          "io.mpirma.internal.array",
          "io.mpirma.internal.bridge",
          "io.mpirma",
          "io.mpirma.internal.device",
          "io.mpirma.internal.window",
          "io.mpirma.internal.job",
          "io.mpirma.internal.message",
          "io.mpirma.internal.collective",
          "io.mpirma.internal.channel",
          "io.mpirma.internal.progress",
          "io.mpirma.internal.unwind",
          "io.mpirma.internal.codec",
          "io.mpirma.internal.trace",
          "io.mpirma.internal.quirk",
          "io.mpirma.internal.ffi",
          "io.mpirma.internal.base");

  private static final JavaClasses CORE = classesOf("rma-core");

  private static JavaClasses classesOf(String module) {
    return new ClassFileImporter().importPath(Setup.ROOT.resolve(module + "/target/classes"));
  }

  /**
   * The public exceptions, enums and plain values import only each other, so any package may name
   * them.
   */
  private static boolean isLeaf(JavaClass type) {
    return type.isEquivalentTo(Box.class)
        || type.isEquivalentTo(RmaElement.class)
        || (type.getPackageName().equals("io.mpirma")
            && (type.isAssignableTo(RmaException.class) || type.isEnum()));
  }

  @Test
  void importsRunOneWay() {
    assertThat(CORE).extracting(JavaClass::getPackageName).isNotEmpty().isSubsetOf(TOP_DOWN);
    for (int i = 1; i < TOP_DOWN.size(); i++) {
      noClasses()
          .that()
          .resideInAPackage(TOP_DOWN.get(i))
          .should()
          .dependOnClassesThat(
              JavaClass.Predicates.resideInAnyPackage(TOP_DOWN.subList(0, i).toArray(String[]::new))
                  .and(DescribedPredicate.describe("are not leaves", type -> !isLeaf(type))))
          .allowEmptyShould(true) // Without mpi.jar, its package is not built.
          .check(CORE);
    }
  }

  @Test
  void onlyOneClassNamesTheBindings() {
    noClasses()
        .that()
        .doNotHaveSimpleName("OpenMpiBindings")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("mpi")
        .check(CORE);
  }

  @Test
  void onlyOnePackageNamesTheFlightRecorder() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.mpirma.internal.trace")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("jdk.jfr..")
        .check(CORE);
  }

  @Test
  void onlyTheLowestLayerMakesDowncalls() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.mpirma.internal.ffi")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Linker.class, SymbolLookup.class)
        .check(CORE);
  }

  /**
   * {@code %s} writes a number in ASCII digits, and {@code %d} in those of the program's locale.
   * The tools set their own locale.
   */
  @Test
  void theLibrariesFormatNoNumberByTheLocale() throws IOException {
    Pattern localized =
        Pattern.compile(
            "\"[^\"]*%[-+#,(<$.0-9]*[deEfgGtT]|(Message|Number|Decimal)Format|DateTimeFormatter");
    for (String module : List.of("rma-core", "rma-tests")) {
      try (Stream<Path> files = Files.walk(Setup.ROOT.resolve(module + "/src/main"))) {
        for (Path file : files.filter(it -> it.toString().endsWith(".java")).toList()) {
          assertThat(Files.readAllLines(file))
              .as("lines of %s that need %%s or Locale.ROOT", file)
              .filteredOn(localized.asPredicate())
              .allMatch(line -> line.contains("Locale.ROOT"));
        }
      }
    }
  }

  @Test
  void theExampleProgramsUseOnlyThePublicApi() {
    noClasses()
        .that()
        .resideInAPackage("io.mpirma.examples..")
        // These read the runtime's state, become the launcher, keep the runtime out of C's way,
        // and guard the JVM's signals.
        .and()
        .haveNameNotMatching(
            ".*\\.(Doctor|RunCommand|Baseline|PresentBindings|HeatKernel|BareCuda|RecordSpeed)(\\$.*)?")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.mpirma.internal..")
        .check(classesOf("rma-examples"));
  }
}
