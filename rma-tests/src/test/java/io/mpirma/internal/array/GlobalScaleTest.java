package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.message.Buckets;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.tests.scale.Cluster;
import io.mpirma.tests.scale.Cluster.Cost;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What a batch and a gather cost among 1,000 ranks. */
class GlobalScaleTest {
  private static final int RANKS = 1_000;
  private static final int BLOCK = 100_000;
  private static final Blocks BLOCKS = new Blocks((long) RANKS * BLOCK, RANKS);

  @Test
  void aBatchHasBucketsOnlyForItsOwnersAndEndsInAFewRounds() {
    int owners = 3;
    int updates = 600;
    long[] expected = new long[RANKS];
    long[] applied = new long[RANKS];
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      Cost cost =
          cluster.run(
              rank -> {
                Buckets buckets = new Buckets(RANKS);
                Endpoint endpoint =
                    rank.messages.open(
                        "a batch",
                        piece -> {
                          applied[rank.id] +=
                              ALL.asSlice(piece.in, piece.bytes)
                                  .elements(JAVA_LONG_UNALIGNED)
                                  .mapToLong(it -> it.get(JAVA_LONG_UNALIGNED, 0))
                                  .sum();
                          return true;
                        },
                        true);
                SplittableRandom random = new SplittableRandom(rank.id);
                for (int owner : random.ints(0, RANKS).distinct().limit(owners).toArray()) {
                  // One rank sends more than its credit.
                  for (int i = 0; i < (rank.id == 7 ? 5 * updates : updates); i++) {
                    long value = random.nextLong();
                    expected[owner] += i + value;
                    Buckets.Bucket bucket = buckets.of(owner);
                    if (bucket.items.end == buckets.size) {
                      rank.pollUntil(() -> Buckets.tryShip(endpoint, bucket));
                    }
                    bucket.items.write((long) i);
                    bucket.items.write(value);
                  }
                }
                assertThat(buckets.used()).hasSize(owners);
                buckets.used().forEach(it -> rank.pollUntil(() -> Buckets.tryShip(endpoint, it)));
                while (!endpoint.settle()) {}
                endpoint.end(true);
                assertThat(applied[rank.id]).isEqualTo(expected[rank.id]);
              });
      assertThat(cost.steps()).isLessThan(60);
      assertThat(cost.peers()).isLessThan(30);
      assertThat(cost.bytes()).isLessThan(30L * updates * 16);
    }
  }

  @Test
  void aGatherOfSortedIndicesTakesFewSteps() {
    Cost cost =
        gather(
            rank -> {
              long start = BLOCKS.start((rank + 1) % RANKS);
              return LongStream.range(start, start + (rank == 0 ? BLOCK : 1_000)).toArray();
            });
    assertThat(cost.steps()).isLessThan(30);
    assertThat(cost.peers()).isLessThan(16);
    assertThat(cost.bytes()).isLessThan(17L * BLOCK);
  }

  @Test
  void anOwnerWithNoQuestionsOfItsOwnAnswersEveryoneAtOnce() {
    assertThat(gather(rank -> rank == 0 ? new long[0] : new long[] {rank}).steps()).isLessThan(20);
  }

  @Test
  void aGatherOfRandomIndicesTalksOnlyToTheirOwners() {
    Cost cost =
        gather(rank -> new SplittableRandom(rank).longs(10, 0, (long) RANKS * BLOCK).toArray());
    assertThat(cost.steps()).isLessThan(20);
    assertThat(cost.peers()).isLessThan(50);
  }

  /** Each element is the complement of its index. */
  private static Cost gather(IntFunction<long[]> indicesOf) {
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      return cluster.run(
          rank -> {
            ElementGather.Near own =
                new ElementGather.Near() {
                  @Override
                  public boolean has(int owner) {
                    return owner == rank.id;
                  }

                  @Override
                  public long load(int owner, long index) {
                    return ~(BLOCKS.start(owner) + index);
                  }
                };
            long[] indices = indicesOf.apply(rank.id);
            long[] got = new long[indices.length];
            new ElementGather(rank.id, BLOCKS, own, indices, (place, bits) -> got[place] = ~bits)
                .run(rank.agreement, rank.messages, "an array");
            assertThat(Arrays.mismatch(got, indices)).isNegative();
          });
    }
  }
}
