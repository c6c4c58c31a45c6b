package io.mpirma.internal.array;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Lengths and rank counts that no machine here could allocate. */
class BlocksTest {
  @Test
  void theOwnerChangesExactlyAtEachBlocksStart() {
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < 2_000; i++) {
      long length = random.nextLong(1L << random.nextInt(59)) + 1;
      int ranks = random.nextInt(1, 1 << random.nextInt(1, 11));
      Blocks blocks = new Blocks(length, ranks);
      assertThat(blocks.end(ranks - 1)).isEqualTo(length);
      assertThat(
              IntStream.range(0, ranks)
                  .filter(
                      rank ->
                          blocks.start(rank) < blocks.end(rank)
                              && (blocks.owner(blocks.start(rank)) != rank
                                  || blocks.owner(blocks.end(rank) - 1) != rank))
                  .findAny())
          .as("%d over %d", length, ranks)
          .isEmpty();
    }
  }
}
