package io.mpirma.tests.project;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.mpirma.tests.rig.Setup;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever a release made public stays, as the files under {@code resources/api} record it. */
class ApiTest {
  private static final Path RECORDS = Setup.ROOT.resolve("rma-tests/src/test/resources/api");

  @ParameterizedTest
  @ValueSource(strings = {"0.1.1", "0.2.0", "0.3.0", "0.4.0"})
  void everyReleasedSignatureIsStillThere(String release) throws IOException {
    List<String> current = signatures();
    Files.write(Setup.ROOT.resolve("rma-tests/target/api.txt"), current); // For the next record.
    boolean bindings = Files.exists(Setup.CACHE.resolve("mpi.jar"));
    assertThat(Files.readAllLines(RECORDS.resolve(release + ".txt")))
        .isNotEmpty()
        .filteredOn(line -> bindings || !line.contains("OpenMpiBindings"))
        .filteredOn(line -> !current.contains(line))
        .as("removed or changed since %s", release)
        .isEmpty();
  }

  private static List<String> signatures() {
    return new ClassFileImporter()
            .importPaths(
                Setup.ROOT.resolve("rma-core/target/classes"),
                Setup.ROOT.resolve("rma-tests/target/classes"))
            .stream()
            .filter(type -> !type.getPackageName().contains(".internal"))
            .<Class<?>>map(type -> type.reflect())
            .filter(ApiTest::isReachable)
            .flatMap(ApiTest::signaturesOf)
            .sorted()
            .toList();
  }

  private static boolean isReachable(Class<?> type) {
    return Modifier.isPublic(type.getModifiers())
        && (type.getEnclosingClass() == null || isReachable(type.getEnclosingClass()));
  }

  private static Stream<String> signaturesOf(Class<?> type) {
    Stream<String> parents =
        Stream.concat(
                Stream.ofNullable(type.getGenericSuperclass()),
                Stream.of(type.getGenericInterfaces()))
            .map(parent -> type.getName() + " is a " + parent.getTypeName());
    Stream<String> members =
        Stream.of(
                Stream.of(type.getDeclaredFields()).map(Field::toGenericString),
                Stream.of(type.getDeclaredConstructors()).map(Constructor::toGenericString),
                Stream.of(type.getDeclaredMethods()).map(Method::toGenericString))
            .flatMap(kind -> kind)
            .filter(line -> line.startsWith("public") || line.startsWith("protected"));
    return Stream.of(Stream.of(type.toGenericString()), parents, members).flatMap(kind -> kind);
  }
}
