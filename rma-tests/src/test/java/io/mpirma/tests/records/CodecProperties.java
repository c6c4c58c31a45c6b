package io.mpirma.tests.records;

import static io.mpirma.tests.records.Shapes.copy;
import static io.mpirma.tests.records.Shapes.decode;
import static io.mpirma.tests.records.Shapes.encode;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.sun.management.ThreadMXBean;
import io.mpirma.Codec;
import io.mpirma.tests.records.Shapes.Boxes;
import io.mpirma.tests.records.Shapes.Bush;
import io.mpirma.tests.records.Shapes.Colour;
import io.mpirma.tests.records.Shapes.Everything;
import io.mpirma.tests.records.Shapes.Fork;
import io.mpirma.tests.records.Shapes.Leaf;
import io.mpirma.tests.records.Shapes.Left;
import io.mpirma.tests.records.Shapes.Pair;
import io.mpirma.tests.records.Shapes.Right;
import io.mpirma.tests.records.Shapes.Rows;
import io.mpirma.tests.records.Shapes.Scalars;
import io.mpirma.tests.records.Shapes.Tree;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class CodecProperties {
  private static final Codec<Everything> CODEC = Codec.of(Everything.class);

  /** Draws values, of which any part may be null. */
  private record Values(Random random) {
    <T> T orNull(T value) {
      return random.nextInt(8) == 0 ? null : value;
    }

    <T> List<T> list(Supplier<T> element) {
      return Stream.generate(() -> orNull(element.get())).limit(random.nextInt(4)).toList();
    }

    /** Half are NaNs, with any payload. */
    double anyDouble() {
      return Double.longBitsToDouble(random.nextLong() | (random.nextBoolean() ? 0x7ffL << 52 : 0));
    }

    float anyFloat() {
      return Float.intBitsToFloat(random.nextInt() | (random.nextBoolean() ? 0xff << 23 : 0));
    }

    /** ASCII, Latin-1, just past that, anything, or surrogates in no order. */
    String text() {
      int[][] ranges = {{0, 0x80}, {0, 0x100}, {0xfe, 0x101}, {0, 0x10000}, {0xd800, 0xe000}};
      int[] range = ranges[random.nextInt(ranges.length)];
      StringBuilder text = new StringBuilder();
      random
          .ints(random.nextInt(random.nextInt(10) == 0 ? 300 : 5), range[0], range[1])
          .forEach(letter -> text.append((char) letter));
      return text.toString();
    }

    Colour colour() {
      return random.nextBoolean() ? Colour.RED : Colour.GREEN;
    }

    Tree tree(int depth) {
      return switch (random.nextInt(depth == 0 ? 2 : 5)) {
        case 0 -> new Leaf();
        case 1 -> colour();
        case 2 -> new Bush(list(() -> tree(depth - 1)));
        default -> new Fork(orNull(tree(depth - 1)), orNull(tree(depth - 1)));
      };
    }

    Scalars scalars() {
      long bits = random.nextLong();
      return new Scalars(
          bits < 0,
          (byte) bits,
          (char) (bits >> 8),
          (short) (bits >> 24),
          random.nextInt(),
          random.nextLong(),
          anyFloat(),
          anyDouble(),
          bits);
    }

    Boxes boxes(Scalars of) {
      return new Boxes(
          orNull(of.z()),
          orNull(of.b()),
          orNull(of.c()),
          orNull(of.s()),
          orNull(of.i()),
          orNull(of.j()),
          orNull(of.f()),
          orNull(of.d()));
    }

    <A> A row(Class<A> type, Supplier<Object> element) {
      A row = type.cast(Array.newInstance(type.componentType(), random.nextInt(4)));
      for (int i = 0; i < Array.getLength(row); i++) {
        Array.set(row, i, element.get());
      }
      return orNull(row);
    }

    @SuppressWarnings("unchecked") // Java makes no generic array.
    Everything everything() {
      Map<String, Set<Colour>> map = new LinkedHashMap<>();
      list(this::text)
          .forEach(key -> map.put(key, orNull(new LinkedHashSet<>(list(this::colour)))));
      return new Everything(
          orNull(scalars()),
          boxes(scalars()),
          new Rows(
              row(boolean[].class, random::nextBoolean),
              row(byte[].class, () -> scalars().b()),
              row(char[].class, () -> scalars().c()),
              row(short[].class, () -> scalars().s()),
              row(int[].class, random::nextInt),
              row(long[].class, random::nextLong),
              row(float[].class, this::anyFloat),
              row(double[].class, this::anyDouble)),
          orNull(text()),
          tree(4),
          row(int[][].class, () -> row(int[].class, random::nextInt)),
          (List<String>[]) row(List[].class, () -> orNull(list(this::text))),
          orNull(new LinkedHashSet<>(list(random::nextInt))),
          orNull(map),
          orNull(
              Optional.ofNullable(
                  orNull(new Pair<>(random.nextLong(), Optional.ofNullable(orNull(text())))))),
          random.nextBoolean()
              ? new Left<>(orNull(anyDouble()))
              : new Right<>(
                  (Pair<String, Colour>[]) row(Pair[].class, () -> new Pair<>(text(), colour()))));
    }
  }

  /** What {@code equals} would miss: arrays, the bits of a NaN, and the order of a set or map. */
  private static Object exactly(Object value) throws ReflectiveOperationException {
    List<Object> parts = new ArrayList<>();
    switch (value) {
      case null -> parts.add("null");
      case Double number -> parts.add(Double.doubleToRawLongBits(number));
      case Float number -> parts.add(Float.floatToRawIntBits(number));
      case Optional<?> optional -> parts.add(exactly(optional.orElse(null)));
      case Map<?, ?> map -> parts.addAll(List.of(exactly(map.keySet()), exactly(map.values())));
      case Collection<?> all -> parts.addAll(List.of(all instanceof Set, exactly(all.toArray())));
      case Record record -> {
        parts.add(record.getClass());
        for (RecordComponent component : record.getClass().getRecordComponents()) {
          parts.add(exactly(component.getAccessor().invoke(record)));
        }
      }
      case Object array when array.getClass().isArray() -> {
        for (int i = 0; i < Array.getLength(array); i++) {
          parts.add(exactly(Array.get(array, i)));
        }
      }
      default -> parts.add(value);
    }
    return parts;
  }

  @Property(tries = 300, seed = "32")
  void aValueComesBackToTheBitAndInItsOrder(@ForAll long seed) throws ReflectiveOperationException {
    Everything value = new Values(new Random(seed)).everything();
    assertThat(exactly(copy(CODEC, value))).isEqualTo(exactly(value));
    Map<String, List<Everything>> wrapped = Map.of("key", Arrays.asList(value, null));
    assertThat(exactly(copy(Codec.mapOf(Codec.of(String.class), Codec.listOf(CODEC)), wrapped)))
        .isEqualTo(exactly(wrapped));
  }

  @Property(tries = 5, seed = "32")
  void bytesThatAreCutOrTooManyAreRefused(@ForAll long seed) {
    byte[] bytes = encode(CODEC, new Values(new Random(seed)).everything());
    for (int length = 0; length <= bytes.length + 1; length++) {
      byte[] other = Arrays.copyOf(bytes, length);
      if (length != bytes.length) {
        assertThatIllegalArgumentException().isThrownBy(() -> decode(CODEC, other));
      }
    }
  }

  /** Every place in turn claims the largest length, or has any byte. */
  @Property(tries = 5, seed = "32")
  void damagedBytesAllocateLittle(@ForAll long seed) {
    ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    Random random = new Random(seed);
    byte[] bytes = encode(CODEC, new Values(random).everything());
    int refused = 0;
    for (int at = Long.BYTES; at < bytes.length; at++) {
      for (byte[] damage : new byte[][] {{-1, -1, -1, -1, 3}, {(byte) random.nextInt()}}) {
        byte[] damaged = bytes.clone();
        System.arraycopy(damage, 0, damaged, at, Math.min(damage.length, bytes.length - at));
        long before = threads.getCurrentThreadAllocatedBytes();
        try {
          assertThat(decode(CODEC, damaged)).isInstanceOf(Everything.class);
        } catch (IllegalArgumentException e) {
          assertThat(e).hasMessageContaining("not of this codec");
          refused++;
        }
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(8 << 20);
      }
    }
    assertThat(refused).isPositive();
  }
}
