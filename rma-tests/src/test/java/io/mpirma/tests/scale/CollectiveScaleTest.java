package io.mpirma.tests.scale;

import static io.mpirma.internal.collective.InPlaceCollectives.WHOLE;
import static io.mpirma.internal.ffi.ElementType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.mpirma.Codec;
import io.mpirma.Reduction;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.ValueCollective;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.scale.Cluster.Cost;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the collectives cost among 1,000 ranks: steps grow with the logarithm of their number. */
@Tag(Setup.LONG)
class CollectiveScaleTest {
  private static final int RANKS = 1_000;
  private static final long SUM_OF_RANKS = RANKS * (RANKS - 1L) / 2;
  private static final long BARRIER = Collective.BARRIER.word(0);

  /** The most steps of one pass over the ranks, in each of which a frame comes and one goes. */
  private static final int ROUND = 16;

  /** Agreeing, routing, and comparing the room that the ranks have. */
  private static final int ROUTED = 3;

  private static void assertRounds(Cost cost, int rounds, long bytes) {
    assertThat(cost.steps()).as("steps of %s", cost).isLessThanOrEqualTo(rounds * ROUND);
    assertThat(cost.frames()).as("frames of %s", cost).isLessThanOrEqualTo(2L * rounds * ROUND);
    assertThat(cost.peers()).as("peers of %s", cost).isLessThanOrEqualTo((long) rounds * ROUND);
    assertThat(cost.bytes()).as("bytes of %s", cost).isLessThanOrEqualTo(bytes);
  }

  private static long[] filled(int length, long value) {
    long[] values = new long[length];
    Arrays.fill(values, value);
    return values;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 24})
  void aShortOneTakesOneRound(int ranksOnAHost) {
    try (Cluster cluster = new Cluster(RANKS, ranksOnAHost, false)) {
      assertRounds(cluster.run(rank -> rank.agreement.agree(BARRIER)), 1, 1_000);
      assertRounds(
          cluster.run(
              rank -> {
                long[] values = filled(16, rank.id);
                rank.inPlace.allReduce(INT64, values, 0, WHOLE, Reduction.SUM);
                assertThat(values).isEqualTo(filled(16, SUM_OF_RANKS));
              }),
          1,
          5_000);
      assertRounds(
          cluster.run(
              rank -> {
                long[] values = filled(128, rank.id);
                rank.inPlace.broadcast(INT64, 777, values, 0, WHOLE);
                assertThat(values).isEqualTo(filled(128, 777));
              }),
          1,
          20_000);
      assertRounds(
          cluster.run(
              rank ->
                  assertThat(rank.gathering.exclusiveScan(INT64, rank.id, Reduction.SUM))
                      .isEqualTo(rank.id * (rank.id - 1L) / 2)),
          1,
          150 * RANKS);
    }
  }

  @Test
  void aLongReductionMovesAFewTimesItsData() {
    int length = 4_096;
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      assertRounds(
          cluster.run(
              rank -> {
                long[] values = filled(length, rank.id);
                rank.inPlace.allReduce(INT64, values, 0, WHOLE, Reduction.SUM);
                assertThat(Arrays.mismatch(values, filled(length, SUM_OF_RANKS))).isNegative();
              }),
          3,
          7L * length * Long.BYTES);
    }
  }

  /** A call that fails cannot take its blocks back from MPI, and its caller may close the arena. */
  @Test
  void onlyASegmentThatCannotBeFreedIsMovedInPlace() {
    try (Cluster cluster = new Cluster(2, 1, false)) {
      cluster.run(
          rank -> {
            try (Arena shared = Arena.ofShared()) {
              for (Arena arena : List.of(shared, Arena.ofAuto())) {
                MemorySegment values = arena.allocate(1 << 16).fill((byte) rank.id);
                rank.lent.clear();
                rank.inPlace.broadcast(INT64, 1, values, 0, WHOLE);
                assertThat(values.toArray(JAVA_BYTE)).containsOnly(1);
                assertThat(rank.lent.contains(values.address())).isEqualTo(!arena.equals(shared));
              }
            }
          });
    }
  }

  @Test
  void gathersAndScattersAreRoutedInAFewRounds() {
    int length = 9;
    long total = (long) RANKS * length * Long.BYTES;
    List<long[]> parts = IntStream.range(0, RANKS).mapToObj(it -> filled(length, it)).toList();
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      assertRounds(
          cluster.run(
              rank -> {
                List<Object> all = rank.gathering.allGather(INT64, parts.get(rank.id));
                assertThat(
                        IntStream.range(0, RANKS)
                            .allMatch(it -> Arrays.equals((long[]) all.get(it), parts.get(it))))
                    .isTrue();
              }),
          1,
          4 * total);
      assertRounds(
          cluster.run(
              rank ->
                  assertThat(rank.gathering.gather(INT64, 5, parts.get(rank.id)).toArray())
                      .isEqualTo(rank.id == 5 ? parts.toArray() : new Object[0])),
          ROUTED,
          2 * total);
      assertRounds(
          cluster.run(
              rank ->
                  assertThat(rank.gathering.scatter(INT64, 5, parts))
                      .isEqualTo(parts.get(rank.id))),
          ROUTED,
          2 * total);
    }
  }

  /** Each rank has one element for every twentieth. */
  @Test
  void anEmptyOrShortAllToAllIsRoutedInAFewRounds() {
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      assertRounds(
          cluster.run(
              rank ->
                  assertThat(
                          rank.gathering.allToAll(INT64, new long[0], new int[RANKS], new long[0]))
                      .isEqualTo(new int[RANKS])),
          ROUTED,
          2_000);
      assertRounds(
          cluster.run(
              rank -> {
                int[] peers =
                    IntStream.range(0, RANKS / 20)
                        .map(it -> 20 * it + (RANKS - rank.id) % 20)
                        .toArray();
                int[] counts = new int[RANKS];
                IntStream.of(peers).forEach(peer -> counts[peer] = 1);
                long[] out =
                    IntStream.of(peers).mapToLong(peer -> (long) rank.id * RANKS + peer).toArray();
                long[] in = new long[peers.length];
                assertThat(rank.gathering.allToAll(INT64, out, counts, in)).isEqualTo(counts);
                assertThat(in)
                    .isEqualTo(
                        IntStream.of(peers)
                            .mapToLong(peer -> (long) peer * RANKS + rank.id)
                            .toArray());
              }),
          ROUTED,
          40_000);
    }
  }

  /** More ranks than send their parts with the first round, and parts too long to be routed. */
  @Test
  void routedAndLongPartsMixAndTooLittleRoomIsRefusedEverywhere() {
    int size = 21;
    int[] lengths = {0, 1, 512, 513, 20_000};
    try (Cluster cluster = new Cluster(size, 4, true)) {
      cluster.run(
          rank -> {
            int[] counts =
                IntStream.range(0, size).map(peer -> lengths[(rank.id + peer) % 5]).toArray();
            long[] out = filled(IntStream.of(counts).sum(), rank.id + 1);
            long[] in = new long[out.length];
            long[] room = rank.id == 13 ? new long[in.length - 1] : in;
            assertThatIllegalArgumentException()
                .isThrownBy(() -> rank.gathering.allToAll(INT64, out, counts, room))
                .withMessageContaining("rank 13 passed room");
            assertThat(LongStream.of(room).sum()).isZero();
            assertThat(rank.gathering.allToAll(INT64, out, counts, in)).isEqualTo(counts);
            for (int peer = 0, at = 0; peer < size; at += counts[peer++]) {
              assertThat(
                      Arrays.mismatch(
                          in,
                          at,
                          at + counts[peer],
                          filled(counts[peer], peer + 1),
                          0,
                          counts[peer]))
                  .isNegative();
            }
          });
    }
  }

  @Test
  void aCommunicatorOf128RanksOnAHostMapsLittle() throws IOException {
    int size = 128;
    long before = mappedBytes();
    try (Cluster cluster = new Cluster(size, size, true)) {
      cluster.run(rank -> rank.agreement.agree(BARRIER));
      assertThat(mappedBytes()).as("before it is in steady use").isEqualTo(before);
      cluster.run(
          rank -> {
            for (int i = 0; i < 20; i++) {
              rank.agreement.agree(BARRIER);
            }
          });
      assertThat((mappedBytes() - before) / size).as("a rank's rings").isBetween(1L, 1L << 20);
      cluster.run(
          rank -> {
            long[] values = filled(5_000, rank.id);
            rank.inPlace.allReduce(INT64, values, 0, WHOLE, Reduction.SUM);
            assertThat(Arrays.mismatch(values, filled(5_000, size * (size - 1L) / 2))).isNegative();
          });
      assertThat((mappedBytes() - before) / size).as("with the host's slots").isLessThan(10L << 20);
    }
    assertThat(mappedBytes()).isEqualTo(before);
  }

  /** Of the file that this process shares. */
  private static long mappedBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("memfd:mpi-rma-"))
        .map(line -> line.split("[- ]", 3))
        .mapToLong(range -> Long.parseLong(range[1], 16) - Long.parseLong(range[0], 16))
        .sum();
  }

  /** Agreeing, the way up, the way down, and the vote. The operator does not commute. */
  @Test
  void anOrderedReductionOfValuesTakesFourRounds() {
    record Span(int first, int last) {
      Span then(Span next) {
        assertThat(next.first).isEqualTo(last + 1);
        return new Span(first, next.last);
      }
    }
    Format spans = Internals.format(Codec.of(Span.class));
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      assertRounds(
          cluster.run(
              rank ->
                  assertThat(
                          new ValueCollective(
                                  Collective.ALL_REDUCE_VALUES,
                                  rank.agreement,
                                  rank.inPlace,
                                  rank.gathering,
                                  spans,
                                  0)
                              .allReduce(
                                  new Span(rank.id, rank.id), (a, b) -> ((Span) a).then((Span) b)))
                      .isEqualTo(new Span(0, RANKS - 1))),
          4,
          5_000);
    }
  }
}
