package io.mpirma.internal.grid;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.RmaElement;
import io.mpirma.internal.channel.Topology;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Numbers of ranks and hosts that no machine here has. */
class GridLayoutTest {
  private static GridLayout layout(int ranks, IntToLongFunction host, long... shape) {
    return new GridLayout(
        new GridPlan(RmaElement.INT8, shape),
        new Topology(IntStream.range(0, ranks).mapToLong(host).toArray(), true));
  }

  private static long[] block(int ranks, long... shape) {
    return Boxes.extents(layout(ranks, _ -> 0, shape).box(0));
  }

  @Test
  void blocksAreAsNearToCubesAsTheRanksAllow() {
    assertThat(block(1000, 100, 100, 100)).containsExactly(10, 10, 10);
    assertThat(block(12, 60, 60, 60)).containsExactly(20, 30, 30);
    assertThat(block(16, 800, 50)).containsExactly(50, 50);
    assertThat(block(7, 10, 70)).containsExactly(10, 10);
    assertThat(block(4, 1, 8, 1, 8)).containsExactly(1, 4, 1, 4);
  }

  @Test
  void noBlockIsEmptyIfNoneNeedBe() {
    GridLayout layout = layout(6, _ -> 0, 2, 3);
    assertThat(IntStream.range(0, 6).mapToLong(rank -> layout.box(rank).count())).containsOnly(1L);
  }

  @Test
  void theRanksOfAHostHoldACubeHoweverTheyAreNumbered() {
    for (IntToLongFunction host : List.<IntToLongFunction>of(rank -> rank / 8, rank -> rank % 8)) {
      GridLayout layout = layout(64, host, 40, 40, 40);
      for (int rank = 0; rank < 64; rank++) {
        int[] corner = IntStream.of(layout.placeOf(rank)).map(place -> place & ~1).toArray();
        assertThat(host.applyAsLong(layout.rankAt(corner))).isEqualTo(host.applyAsLong(rank));
      }
    }
  }
}
