package io.mpirma.tests.window;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** Random sequences of operations on real windows match plain arrays, bit for bit. */
@Tag(Setup.MATRIX)
class ModelProperties {
  private static final int LENGTH = 45;

  enum Kind {
    PUT,
    GET,
    ADD
  }

  /** One value goes by the scalar form, and any other number by the bulk form. */
  record Step(Kind kind, int rank, int index, List<Long> values) implements Serializable {}

  @Provide
  Arbitrary<List<Step>> steps() {
    Arbitrary<Long> special =
        Arbitraries.of(
            Long.MIN_VALUE,
            Long.MAX_VALUE,
            -1L,
            1L,
            0x7fL,
            0x7fffL,
            0x7fffffffL, // the last is a NaN
            0x80000000L, // -0.0f, as the first is -0.0
            0x7fc00123L,
            0x7f800000L,
            0x3fc00000L, // a NaN with a payload, infinity, 1.5f
            0x7ff8000000000123L,
            0x7ff0000000000000L,
            0x3ff8000000000000L);
    Arbitrary<Long> value = Arbitraries.oneOf(special, Arbitraries.randomValue(r -> r.nextLong()));
    return Combinators.combine(
            Arbitraries.of(Kind.class),
            Arbitraries.integers().between(0, 1),
            Arbitraries.integers().between(0, 5),
            Arbitraries.oneOf(value.list().ofSize(1), value.list().ofMaxSize(40)))
        .as(Step::new)
        .list()
        .ofMinSize(8)
        .ofMaxSize(20);
  }

  @Property(tries = 6, seed = "1", edgeCases = net.jqwik.api.EdgeCasesMode.NONE)
  void windowsMatchArrays(@ForAll("steps") List<Step> steps) {
    Ranks.run(
        2,
        world -> {
          for (Access access : Access.available()) {
            for (RmaElement<?> element : Elements.ALL) {
              try (Window<?> window = access.allocate(world, element, LENGTH)) {
                if (world.rank() == 0) {
                  replay(window, steps);
                }
              }
            }
          }
        });
  }

  private static <T> void replay(Window<T> window, List<Step> steps) {
    RmaElement<T> element = window.element();
    long[][] model = new long[2][LENGTH];
    for (Step step : steps) {
      long[] values = step.values().stream().mapToLong(v -> Elements.trim(element, v)).toArray();
      long[] memory = model[step.rank()];
      long[] before = Arrays.copyOfRange(memory, step.index(), step.index() + values.length);
      if (step.kind() == Kind.PUT) {
        System.arraycopy(values, 0, memory, step.index(), values.length);
      }
      assertThat(apply(window, step, values, before)).as("%s, %s", window, step).isEqualTo(before);
      for (int i = 0; step.kind() == Kind.ADD && i < values.length; i++) {
        int at = step.index() + i;
        memory[at] = Elements.sum(element, before[i], values[i]);
        if (Elements.isNan(element, before[i]) && Elements.isNan(element, values[i])) {
          // IEEE 754 leaves open whose payload the sum of two NaNs carries.
          memory[at] = Elements.get(window, step.rank(), at);
          assertThat(Elements.isNan(element, memory[at])).isTrue();
        }
      }
    }
    assertThat(new long[][] {Elements.contents(window, 0), Elements.contents(window, 1)})
        .as("%s", window)
        .isDeepEqualTo(model);
  }

  /** Returns what the step read; a put reads nothing, and returns {@code unread}. */
  private static <T> long[] apply(Window<T> window, Step step, long[] values, long[] unread) {
    boolean scalar = values.length == 1;
    T array = Elements.array(window.element(), values);
    if (step.kind() == Kind.ADD) {
      return scalar
          ? new long[] {Elements.fetchAdd(window, step.rank(), step.index(), values[0])}
          : Elements.fetchAddAll(window, step.rank(), step.index(), values);
    } else if (step.kind() == Kind.GET && scalar) {
      return new long[] {Elements.get(window, step.rank(), step.index())};
    } else if (step.kind() == Kind.GET) {
      window.get(step.rank(), step.index(), array);
      return Elements.bits(array);
    } else if (scalar) {
      Elements.put(window, step.rank(), step.index(), values[0]);
    } else {
      window.put(step.rank(), step.index(), array);
    }
    return unread;
  }
}
