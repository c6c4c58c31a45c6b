package io.mpirma.tests.window;

import static io.mpirma.tests.rig.Elements.array;
import static io.mpirma.tests.rig.Elements.bits;
import static io.mpirma.tests.rig.Elements.contents;
import static io.mpirma.tests.rig.Elements.number;
import static io.mpirma.tests.rig.Elements.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.MemoryModel;
import io.mpirma.RangeException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** One contract, for every type, access path and number of ranks. */
@Tag(Setup.MATRIX)
@ParameterizedClass
@MethodSource("cases")
record WindowContractTest(Access access, int ranks) implements Serializable {
  static Stream<Arguments> cases() {
    return Access.available().stream()
        .flatMap(access -> Setup.rankCounts().map(ranks -> Arguments.of(access, ranks)));
  }

  private interface Check extends Serializable {
    void run(Communicator world, Window<?> window) throws Exception;
  }

  private interface Length extends Serializable {
    long of(int rank);
  }

  private void forEachType(Length length, Check check) {
    Ranks.run(
        ranks,
        world -> {
          for (RmaElement<?> element : Elements.ALL) {
            System.out.println("checking " + element);
            try (Window<?> window = access.allocate(world, element, length.of(world.rank()))) {
              check.run(world, window);
            }
          }
        });
  }

  private static int right(Communicator world) {
    return (world.rank() + 1) % world.size();
  }

  @Test
  void startsAsZerosOfEachRanksOwnOddOrEmptyLength() {
    Length length = rank -> rank == 1 ? 0 : 1001 + 2L * rank;
    forEachType(
        length,
        (world, window) -> {
          assertThat(window.length()).isEqualTo(length.of(world.rank()));
          assertThat(window.isEmpty()).isEqualTo(world.rank() == 1);
          assertThat(window.memoryModel()).isEqualTo(MemoryModel.UNIFIED);
          for (int rank = 0; rank < world.size(); rank++) {
            assertThat(contents(window, rank)).isEqualTo(new long[(int) length.of(rank)]);
          }
          world.barrier();
          // The next window may be given this memory again.
          fill(window, world.rank(), -1);
        });
  }

  @Test
  void mayBeEmptyOnEveryRank() {
    forEachType(
        _ -> 0,
        (world, window) -> {
          assertThat(contents(window, right(world))).isEmpty();
          assertThat(Elements.fetchAddAll(window, right(world), 0)).isEmpty();
          window.put(right(world), 0, MemorySegment.NULL);
          assertThatThrownBy(() -> Elements.get(window, right(world), 0))
              .isInstanceOf(RangeException.class);
        });
  }

  @Test
  void everyFormMovesItsElementsAndNoOthers() {
    forEachType(_ -> 17, (world, window) -> allForms(world, window));
  }

  private static <T> void allForms(Communicator world, Window<T> window) {
    RmaElement<T> element = window.element();
    int peer = right(world);
    int size = element.byteSize();
    long[] values = numbers(element, 20L * peer + 1, 17);
    values[0] = 0;
    values[16] = 0;
    T all = array(element, values);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment unaligned = arena.allocate(17L * size + 1).asSlice(1);
      unaligned.copyFrom(Elements.view(all));
      window.put(peer, 12, unaligned.asSlice(12L * size, 4L * size).asReadOnly());
      window.put(peer, 9, Elements.view(all).asSlice(9L * size, 3L * size));
      window.put(peer, 5, all, 5, 4);
      window.put(peer, 2, array(element, Arrays.copyOfRange(values, 2, 5)));
      Elements.put(window, peer, 1, values[1]);

      assertThat(contents(window, peer)).isEqualTo(values);
      assertThat(Elements.get(window, peer, 15)).isEqualTo(values[15]);
      T part = element.newArray(4);
      window.get(peer, 3, part, 1, 2);
      assertThat(bits(part)).containsExactly(0, values[3], values[4], 0);
      window.get(peer, 7, Elements.view(part));
      assertThat(bits(part)).isEqualTo(Arrays.copyOfRange(values, 7, 11));
      window.get(peer, 0, unaligned.fill((byte) -1));
      assertThat(unaligned.mismatch(Elements.view(all))).isEqualTo(-1);
    }
    world.barrier();
    window.sync();
    T own = element.newArray(14);
    window.readLocal(2, own);
    assertThat(bits(own)).isEqualTo(numbers(element, 20L * world.rank() + 3, 14));
    window.readLocalVolatile(1, own);
    assertThat(bits(own)).isEqualTo(numbers(element, 20L * world.rank() + 2, 14));
  }

  @Test
  void addsWrapAndLeaveTheirNeighboursAlone() {
    int count = 67; // Long enough for MPI's vector code.
    forEachType(
        _ -> count + 2,
        (world, window) -> {
          RmaElement<?> element = window.element();
          int peer = right(world);
          long start = number(element, -3);
          long five = number(element, 5);
          fill(window, peer, start);

          long[] deltas = LongStream.generate(() -> five).limit(count).toArray();
          assertThat(Elements.fetchAddAll(window, peer, 1, deltas)).containsOnly(start);
          assertThat(Elements.fetchAdd(window, peer, 2, number(element, -4)))
              .isEqualTo(number(element, 2));

          long[] expected = new long[count + 2];
          Arrays.fill(expected, number(element, 2));
          expected[0] = start;
          expected[2] = number(element, -2);
          expected[count + 1] = start;
          assertThat(contents(window, peer)).isEqualTo(expected);
        });
  }

  @Test
  void scalarAndBulkAddsHandOutEachTicketOnce() {
    int threads = 2;
    forEachType(
        _ -> 3 + 2048,
        (world, window) -> {
          RmaElement<?> element = window.element();
          // No more tickets than the type has values.
          int each = Setup.scaled(element.byteSize() == 1 ? 30 : 1000, 6);
          long one = number(element, 1);
          Threads.run(
              threads,
              thread -> {
                for (int i = 0; i < each; i++) {
                  long ticket =
                      (i + thread) % 2 == 0
                          ? Elements.fetchAdd(window, 0, 1, one)
                          : Elements.fetchAddAll(window, 0, 0, one, one)[1];
                  Elements.put(window, world.rank(), 3 + (long) thread * each + i, ticket);
                }
              });
          world.barrier();
          long[] drawn =
              IntStream.range(0, world.size())
                  .mapToObj(rank -> Arrays.stream(contents(window, rank), 3, 3 + threads * each))
                  .flatMapToLong(tickets -> tickets)
                  .sorted()
                  .toArray();
          int total = world.size() * threads * each;
          assertThat(drawn).isEqualTo(numbers(element, 0, total));
          assertThat(contents(window, 0))
              .startsWith(number(element, total / 2), number(element, total), 0);
        });
  }

  private static <T> void fill(Window<T> window, int rank, long bits) {
    long[] all = LongStream.generate(() -> bits).limit(window.length(rank)).toArray();
    window.put(rank, 0, array(window.element(), all));
  }
}
