package io.mpirma.tests.records;

import static io.mpirma.tests.records.Shapes.copy;
import static io.mpirma.tests.records.Shapes.decode;
import static io.mpirma.tests.records.Shapes.encode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import io.mpirma.Codec;
import io.mpirma.tests.records.Shapes.Chain;
import io.mpirma.tests.records.Shapes.Colour;
import io.mpirma.tests.records.Shapes.Leaf;
import io.mpirma.tests.records.Shapes.Pair;
import io.mpirma.tests.records.Shapes.Tree;
import io.mpirma.tests.records.closed.Secrets;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Threads;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.attribute.ModuleAttribute;
import java.lang.constant.ModuleDesc;
import java.lang.constant.PackageDesc;
import java.lang.invoke.MethodHandles;
import java.lang.module.ModuleFinder;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

class CodecTest {
  private record Hidden(int number, List<String> words) {
    private Hidden {
      words = List.copyOf(words);
    }
  }

  record Node(List<Node> children) {}

  record Dated(Date when) {}

  record Diary(Map<String, List<Optional<Dated>[]>> days) {}

  record Concrete(ArrayList<String> words) {}

  record Unknown(Map<?, String> any) {}

  sealed interface Mixed {}

  static final class Plain implements Mixed {}

  record Growing<T>(Growing<List<T>> next) {}

  record Doubling<T>(T value, Doubling<Pair<T, T>> next) {}

  record Grows(Growing<String> start) {}

  record Doubles(Doubling<String> start) {}

  @Test
  void aValueNeedNotBeARecord() {
    assertThat(copy(Codec.of(int.class), -7)).isEqualTo(-7);
    assertThat(copy(Codec.of(Character.class), '\ud800')).isEqualTo('\ud800');
    assertThat(copy(Codec.of(String.class), "")).isEqualTo("");
    assertThat(copy(Codec.of(Colour.class), Colour.GREEN)).isSameAs(Colour.GREEN);
    assertThat(copy(Codec.of(Tree.class), new Leaf())).isEqualTo(new Leaf());
    assertThat(copy(Codec.of(String[].class), new String[] {"a", null}))
        .isExactlyInstanceOf(String[].class)
        .isEqualTo(new String[] {"a", null});
    Codec<BigInteger> big = Codec.ofBytes(BigInteger::toByteArray, BigInteger::new);
    assertThat(copy(Codec.listOf(big), List.of(BigInteger.TEN.pow(400))))
        .isEqualTo(List.of(BigInteger.TEN.pow(400)));
    assertThatNullPointerException()
        .isThrownBy(() -> encode(big, null))
        .withMessageContaining("only its parts may be");
  }

  @Test
  void aPrivateRecordComesThroughItsConstructor() {
    Hidden copy = (Hidden) copy(Codec.of(Hidden.class), new Hidden(1, List.of("a")));
    assertThat(copy).isEqualTo(new Hidden(1, List.of("a")));
    assertThat(copy.words()).isUnmodifiable();
  }

  private static void assertRefused(Class<?> type, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Codec.of(type))
        .withMessageContaining(message);
  }

  @Test
  void anyOtherTypeIsRefusedWithItsPath() {
    assertRefused(Diary.class, "Diary.days[value][][].when is a java.util.Date");
    assertRefused(Concrete.class, "Concrete.words is a java.util.ArrayList");
    assertRefused(Unknown.class, "Unknown.any[key] is a java.lang.Object");
    assertRefused(Mixed.class, "Mixed(Plain) is a ");
    assertRefused(Void.class, "Void is a java.lang.Void");
    assertRefused(List.class, "use listOf or mapOf");
    assertRefused(Pair.class, "contents are unknown");
  }

  @Test
  @Timeout(value = 5, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aTypeThatGrowsAtEveryLevelIsRefused() {
    assertRefused(Grows.class, "goes on for ever");
    assertRefused(Doubles.class, "goes on for ever");
  }

  @Test
  void bytesOfAnotherShapeAreRefused() {
    byte[] bytes = encode(Codec.of(long.class), 0L);
    assertThat(decode(Codec.of(Long.class), bytes)).isEqualTo(0L);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> decode(Codec.of(double.class), bytes))
        .withMessageContaining("not sent with the codec of Double");
    Codec<String> text = Codec.of(String.class);
    Codec<Long> number = Codec.of(Long.class);
    byte[] empty = encode(Codec.mapOf(text, number), Map.of());
    for (Codec<?> other : List.of(Codec.mapOf(number, text), Codec.listOf(text))) {
      assertThatIllegalArgumentException().isThrownBy(() -> decode(other, empty));
    }
  }

  @Test
  void theWholeDepthFitsAUsualStack() throws Exception {
    Codec<Chain> codec = Codec.of(Chain.class);
    Threads.start(
            Thread.ofPlatform().stackSize(1 << 20),
            1,
            _ -> {
              int links = 0;
              for (Chain it = (Chain) copy(codec, Chain.ofDepth(500)); it != null; it = it.next()) {
                assertThat(it.a()).isEqualTo(500 - links++);
              }
              assertThat(links).isEqualTo(501);
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> encode(codec, Chain.ofDepth(501)))
                  .withMessageContaining("limit of 500");
            })
        .join();
  }

  @Test
  void aCycleAndBytesThatNestForEverAreRefused() {
    Codec<Node> codec = Codec.of(Node.class);
    Node node = new Node(new ArrayList<>());
    byte[] bytes = Arrays.copyOf(encode(codec, node), 1 << 20);
    Arrays.fill(bytes, Long.BYTES, bytes.length, (byte) 1);
    assertThatIllegalArgumentException().isThrownBy(() -> decode(codec, bytes));
    node.children().add(node);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> encode(codec, node))
        .withMessageContaining("contains itself");
  }

  @Test
  @SuppressWarnings("unchecked") // The module's classes are not this loader's.
  void aClosedModuleNeedsItsLookup(@TempDir Path folder) throws Exception {
    String name = Secrets.class.getPackageName();
    Path to = Files.createDirectories(folder.resolve(name.replace('.', '/')));
    try (Stream<Path> files =
        Files.list(Path.of(Secrets.class.getResource("Secrets.class").toURI()).getParent())) {
      for (Path file : files.toList()) {
        Files.copy(file, to.resolve(file.getFileName()));
      }
    }
    ClassFile.of()
        .buildModuleTo(
            folder.resolve("module-info.class"),
            ModuleAttribute.of(
                ModuleDesc.of("closed"),
                it ->
                    it.requires(ModuleDesc.of("java.base"), 0, null)
                        .exports(PackageDesc.of(name), 0)));
    ModuleLayer boot = ModuleLayer.boot();
    ClassLoader loader =
        boot.defineModulesWithOneLoader(
                boot.configuration()
                    .resolve(ModuleFinder.of(folder), ModuleFinder.of(), Set.of("closed")),
                null)
            .findLoader("closed");
    List<Object> given =
        ((Supplier<List<Object>>)
                loader.loadClass(Secrets.class.getName()).getConstructor().newInstance())
            .get();
    Class<Object> secret = (Class<Object>) given.get(1).getClass();
    assertRefused(secret, "Secret is in a module that does not open it; call Codec.of(type, ");
    assertThat(copy(Codec.of(secret, (MethodHandles.Lookup) given.get(0)), given.get(1)))
        .hasToString("word[HIGH]");
    assertThat(copy(Codec.of((Class<Object>) given.get(2).getClass()), given.get(2)))
        .isEqualTo(given.get(2));
  }

  @Test
  void aSourceFileProgramsRecordsTravel(@TempDir Path folder) throws IOException {
    Path source =
        Files.writeString(
            folder.resolve("Circles.java"),
            """
            import io.mpirma.*;

            sealed interface Shape {}
            record Circle(double radius) implements Shape {}

            void main() {
              try (Mpi mpi = Mpi.init()) {
                IO.println(mpi.world().allGather(Codec.of(Shape.class), new Circle(2)));
              }
            }
            """);
    String classes = Codec.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    assertThat(Job.of(1).java("-cp", classes, source.toString()).assertSuccess().out())
        .contains("[Circle[radius=2.0]]");
  }
}
