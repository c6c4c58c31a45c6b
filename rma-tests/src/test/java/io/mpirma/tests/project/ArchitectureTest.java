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
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.util.List;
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
