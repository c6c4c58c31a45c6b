package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.RankFailedException;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import java.util.List;

/** A safe ring drops no message in silence. */
class UnreadTest {
  private static final List<Lane> FROM_RANK_0 = List.of(new Lane(0, 1, 8, 8), new Lane(0, 2, 8, 8));

  private static Ring withThreeForEach(Ring ring, int rank) {
    for (int i = 0; rank == 0 && i < 6; i++) {
      ring.send(1 + i % 2, new byte[8]);
    }
    return ring;
  }

  @OnEachPath
  void closeThrowsOnEveryRankUnlessTheReceiverItselfDiscards(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          Ring ring = withThreeForEach(Ring.safe(world, FROM_RANK_0), world.rank());
          if (world.rank() == 1) {
            assertThat(ring.take()).isPresent();
          } else {
            ring.discard();
          }
          assertThatIllegalStateException()
              .isThrownBy(ring::close)
              .withMessageContainingAll("rank 1 left 2 message(s) unread", "discard()")
              .withMessageNotContaining("rank 2");
          ring.close();
          assertThatIllegalStateException().isThrownBy(ring::discard);
          world.barrier();
        });
  }

  @OnEachPath
  void closeIsQuietAboutWhatWasPolledOrDiscardedOrRaw(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          try (Ring ring = withThreeForEach(Ring.safe(world, FROM_RANK_0), world.rank());
              Ring _ = withThreeForEach(Ring.raw(world, FROM_RANK_0), world.rank())) {
            world.barrier();
            if (world.rank() == 2) {
              ring.discard();
            } else {
              assertThat(ring.poll()).hasSize(3 * world.rank());
            }
          }
        });
  }

  @OnEachPath
  void thePeersOfAReceiverThatThrewAreToldSo(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          Throwable thrown =
              catchThrowable(
                  () -> {
                    try (Ring _ = withThreeForEach(Ring.safe(world, FROM_RANK_0), world.rank())) {
                      Cause.throwOn(1, world);
                    }
                  });
          assertThat(thrown)
              .isInstanceOf(
                  world.rank() == 1 ? ArithmeticException.class : RankFailedException.class);
          world.barrier();
        });
  }
}
