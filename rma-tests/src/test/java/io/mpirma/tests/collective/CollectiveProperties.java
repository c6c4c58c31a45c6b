package io.mpirma.tests.collective;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.GenerationMode;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;

/** Every collective gives what serial Java does, bit for bit. */
@Tag(Setup.MATRIX)
@Tag(Setup.LONG)
class CollectiveProperties {
  /** Sums and products of a few of these are exact, and so the same in any order. */
  private static final double[] EXACT = {
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    1.5,
    -3,
    7,
    64,
    Double.NaN,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY
  };

  record Case(int bytes, int reduction, int root, long seed) implements Serializable {}

  @Provide
  Arbitrary<List<Case>> cases() {
    // Around each size at which the data changes its way.
    Arbitrary<Integer> bytes =
        Combinators.combine(
                Arbitraries.of(0, 32, 6_554, 16_384, 32_768, 65_536),
                Arbitraries.integers().between(-8, 8))
            .as((size, off) -> Math.max(0, size + off));
    return Combinators.combine(
            bytes,
            Arbitraries.randomValue(r -> r.nextInt(28)),
            Arbitraries.integers().between(0, 4),
            Arbitraries.longs())
        .as(Case::new)
        .list()
        .ofSize(Elements.ALL.size());
  }

  @Property(
      tries = 1,
      generation = GenerationMode.RANDOMIZED,
      seed = "14",
      shrinking = ShrinkingMode.OFF,
      edgeCases = EdgeCasesMode.NONE)
  void collectivesMatchSerialJava(@ForAll("cases") List<Case> cases) {
    for (int ranks = 1; ranks <= 5; ranks++) {
      Ranks.run(
          ranks,
          world ->
              Links.onEach(
                  world,
                  comm -> {
                    for (int i = 0; i < cases.size(); i++) {
                      checkAll(comm, Elements.ALL.get(i), cases.get(i));
                    }
                  }));
    }
  }

  @Example
  void everyReductionOfEveryTypeMatchesSerialJava() {
    Ranks.run(
        3,
        world -> {
          for (RmaElement<?> element : Elements.ALL) {
            for (int reduction = 0; reduction < SerialReduction.of(element).size(); reduction++) {
              checkAllReduce(world, element, new Case(2_000, reduction, 0, 1));
            }
          }
        });
  }

  @Example
  void arraysOfSeveralBlocksMatchSerialJava() {
    Ranks.run(
        3,
        world ->
            Links.onEach(
                world, comm -> checkAll(comm, RmaElement.INT64, new Case(1_300_000, 0, 2, 1))));
  }

  private static <T> void checkAll(Communicator comm, RmaElement<T> element, Case test) {
    checkAllReduce(comm, element, test);
    int me = comm.rank();
    int root = test.root() % comm.size();
    T values = Elements.array(element, bits(element, test, me, 1));
    comm.broadcast(element, root, values);
    assertThat(Elements.bits(values))
        .as("broadcast of %s, %s", element, test)
        .isEqualTo(bits(element, test, root, 1));

    IntFunction<long[]> uneven = rank -> bits(element, test, rank, 1 + rank % 3);
    T own = Elements.array(element, uneven.apply(me));
    checkParts(comm.allGather(element, own), comm.size(), uneven);
    checkParts(comm.gather(element, root, own), me == root ? comm.size() : 0, uneven);
    List<T> out =
        IntStream.range(0, comm.size())
            .mapToObj(to -> Elements.array(element, uneven.apply(me * 7 + to)))
            .toList();
    List<T> in = comm.allToAll(element, out);
    checkParts(in, comm.size(), from -> uneven.apply(from * 7 + me));
    assertThat(in.get(me)).isNotSameAs(out.get(me));
  }

  private static void checkParts(List<?> parts, int count, IntFunction<long[]> expected) {
    assertThat(parts).hasSize(count);
    for (int rank = 0; rank < count; rank++) {
      assertThat(Elements.bits(parts.get(rank)))
          .as("rank %d's part", rank)
          .isEqualTo(expected.apply(rank));
    }
  }

  private static <T> void checkAllReduce(Communicator comm, RmaElement<T> element, Case test) {
    List<Reduction> reductions = SerialReduction.of(element);
    Reduction reduction = reductions.get(test.reduction() % reductions.size());
    long[] expected = bits(element, test, 0, 1);
    for (int rank = 1; rank < comm.size(); rank++) {
      long[] next = bits(element, test, rank, 1);
      Arrays.setAll(expected, i -> SerialReduction.apply(element, reduction, expected[i], next[i]));
    }
    long[] own = bits(element, test, comm.rank(), 1);
    T values = Elements.array(element, own);
    comm.allReduce(element, values, reduction);
    assertThat(Elements.bits(values))
        .as("%s of %s, %s", reduction, element, test)
        .isEqualTo(expected);
    for (int i = 0; i < Math.min(own.length, 10); i++) {
      if (element.equals(RmaElement.INT64)) {
        assertThat(comm.allReduce(own[i], reduction)).isEqualTo(expected[i]);
      } else if (element.equals(RmaElement.FLOAT64)) {
        assertThat(
                Double.doubleToRawLongBits(
                    comm.allReduce(Double.longBitsToDouble(own[i]), reduction)))
            .isEqualTo(expected[i]);
      }
    }
  }

  private static long[] bits(RmaElement<?> element, Case test, int source, int divisor) {
    return new SplittableRandom(test.seed() + source)
        .longs(test.bytes() / element.byteSize() / divisor)
        .map(
            random ->
                Elements.trim(
                    element,
                    switch (element) {
                      case RmaElement.OfFloat _ ->
                          Float.floatToIntBits((float) EXACT[Math.floorMod(random, EXACT.length)]);
                      case RmaElement.OfDouble _ ->
                          Double.doubleToLongBits(EXACT[Math.floorMod(random, EXACT.length)]);
                      default -> random;
                    }))
        .toArray();
  }
}
