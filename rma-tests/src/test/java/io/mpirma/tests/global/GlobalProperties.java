package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.tests.collective.SerialReduction;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.Tag;

/** Random sequences of operations match an array and a {@link HashMap}. */
@Tag(Setup.MATRIX)
class GlobalProperties {
  enum Kind {
    PUT,
    GET,
    PUT_RANGE,
    ADD,
    REDUCE,
    SWAP,
    COMPARE_AND_SWAP
  }

  record Step(Kind kind, int index, long value, Reduction reduction) implements Serializable {}

  @Provide
  Arbitrary<List<Step>> steps() {
    // As doubles: -0.0, 0.0, a NaN, infinity, 1.5 and -3.
    Arbitrary<Long> special =
        Arbitraries.of(
            Long.MIN_VALUE,
            0L,
            1L,
            2L,
            Double.doubleToLongBits(Double.NaN),
            0x7ff0000000000000L,
            0x3ff8000000000000L,
            0xc008000000000000L);
    return Combinators.combine(
            Arbitraries.of(Kind.class),
            Arbitraries.integers().between(0, 99),
            Arbitraries.oneOf(special, Arbitraries.randomValue(r -> r.nextLong() & ~(1L << 62))),
            Arbitraries.of(Reduction.class))
        .as(Step::new)
        .list()
        .ofMinSize(60)
        .ofMaxSize(90);
  }

  @Property(tries = 4, seed = "15", edgeCases = EdgeCasesMode.NONE)
  void arraysMatchArrays(@ForAll("steps") List<Step> steps) {
    int length = new int[] {1, 2, 7, 20}[steps.size() % 4];
    Ranks.run(
        3,
        world -> {
          for (Access access : Access.ofGlobals()) {
            access.select();
            try (GlobalArray.OfLong longs = GlobalArray.ofLong(world, length);
                GlobalArray.OfDouble doubles = GlobalArray.ofDouble(world, length)) {
              replay(world, RmaElement.INT64, longs, steps);
              replay(world, RmaElement.FLOAT64, doubles, steps);
            }
          }
        });
  }

  /** The ranks take the steps in turn. */
  private static <T> void replay(
      Communicator world, RmaElement<T> element, GlobalArray<T> array, List<Step> steps) {
    long[] model = new long[(int) array.length()];
    for (int turn = 0; turn < steps.size(); turn++) {
      Step step = steps.get(turn);
      int index = step.index() % model.length;
      List<Reduction> reductions = SerialReduction.of(element);
      Reduction reduction =
          step.kind() == Kind.ADD || !reductions.contains(step.reduction())
              ? Reduction.SUM
              : step.reduction();
      long before = model[index];
      long expected = step.index() % 2 == 0 ? before : 1;
      switch (step.kind()) {
        case GET -> {}
        case PUT, SWAP -> model[index] = step.value();
        case PUT_RANGE -> Arrays.fill(model, index, model.length, step.value());
        case ADD, REDUCE ->
            model[index] = SerialReduction.apply(element, reduction, before, step.value());
        case COMPARE_AND_SWAP -> model[index] = before == expected ? step.value() : before;
      }
      if (turn % world.size() == world.rank() && step.kind() == Kind.PUT_RANGE) {
        array.put(index, Elements.array(element, Arrays.copyOfRange(model, index, model.length)));
      } else if (turn % world.size() == world.rank()) {
        assertThat(
                apply(array, step.kind(), index, expected, step.value(), reduction).orElse(before))
            .as("%s, %s", array, step)
            .isEqualTo(before);
      }
      world.barrier();
      if (Elements.isNan(element, model[index])) { // IEEE 754 leaves open which NaN a sum gives.
        model[index] = apply(array, Kind.GET, index, 0, 0, reduction).orElseThrow();
        assertThat(Elements.isNan(element, model[index])).isTrue();
        world.barrier();
      }
    }
    T all = element.newArray(model.length);
    array.get(0, all);
    assertThat(Elements.bits(all)).isEqualTo(model);
    array.gather(LongStream.range(0, model.length).map(i -> model.length - 1 - i).toArray(), all);
    assertThat(LongStream.of(Elements.bits(all)).boxed().toList().reversed())
        .isEqualTo(LongStream.of(model).boxed().toList());
  }

  private static OptionalLong apply(
      GlobalArray<?> array, Kind kind, int index, long expected, long bits, Reduction reduction) {
    double value = Double.longBitsToDouble(bits);
    if (kind == Kind.PUT) {
      switch (array) {
        case GlobalArray.OfLong longs -> longs.put(index, bits);
        case GlobalArray.OfDouble doubles -> doubles.put(index, value);
      }
      return OptionalLong.empty();
    }
    return OptionalLong.of(
        switch (array) {
          case GlobalArray.OfLong longs ->
              switch (kind) {
                case ADD -> longs.fetchAdd(index, bits);
                case REDUCE -> longs.fetchReduce(index, bits, reduction);
                case SWAP -> longs.swap(index, bits);
                case COMPARE_AND_SWAP -> longs.compareAndSwap(index, expected, bits);
                default -> longs.get(index);
              };
          case GlobalArray.OfDouble doubles ->
              Double.doubleToRawLongBits(
                  switch (kind) {
                    case ADD -> doubles.fetchAdd(index, value);
                    case REDUCE -> doubles.fetchReduce(index, value, reduction);
                    case SWAP -> doubles.swap(index, value);
                    case COMPARE_AND_SWAP ->
                        doubles.compareAndSwap(index, Double.longBitsToDouble(expected), value);
                    default -> doubles.get(index);
                  });
        });
  }

  @Property(tries = 3, seed = "15", edgeCases = EdgeCasesMode.NONE)
  void mapsMatchHashMap(@ForAll("steps") List<Step> steps) {
    Ranks.run(
        3,
        world -> {
          for (Access access : Access.ofGlobals()) {
            access.select();
            try (GlobalLongMap map = GlobalLongMap.create(world, steps.size())) {
              Map<Long, Long> model = new HashMap<>();
              for (int turn = 0; turn < steps.size(); turn++) {
                step(map, model, steps.get(turn), turn % world.size() == world.rank());
                world.barrier();
              }
              List<Long> own = new ArrayList<>();
              map.forEachLocal(
                  (key, value) -> {
                    assertThat(model).containsEntry(key, value);
                    own.add(key);
                  });
              assertThat(world.allReduce(own.size(), Reduction.SUM)).isEqualTo(model.size());
            }
          }
        });
  }

  private static void step(GlobalLongMap map, Map<Long, Long> model, Step step, boolean mine) {
    long key = step.value();
    long value = step.index() - 50L;
    Long before = model.get(key);
    switch (step.kind()) {
      case GET, SWAP ->
          assertThat(map.get(key))
              .isEqualTo(before == null ? OptionalLong.empty() : OptionalLong.of(before));
      case PUT, PUT_RANGE -> {
        model.putIfAbsent(key, value);
        if (mine) {
          assertThat(map.putIfAbsent(key, value)).isEqualTo(before == null);
        }
      }
      case ADD, REDUCE -> {
        model.merge(key, value, Long::sum);
        if (mine) {
          assertThat(map.addTo(key, value)).isEqualTo(before == null ? 0 : before);
        }
      }
      case COMPARE_AND_SWAP -> {
        model.merge(key, 3 * value, Long::sum);
        try (GlobalLongMap.Batch batch = map.batch()) {
          batch.addTo(key, value);
        }
      }
    }
  }
}
