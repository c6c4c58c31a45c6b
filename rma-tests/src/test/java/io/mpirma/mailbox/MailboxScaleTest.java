package io.mpirma.mailbox;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Codec;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.codec.Encoding;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.trace.Trace;
import io.mpirma.tests.scale.Cluster;
import io.mpirma.tests.scale.Cluster.Cost;
import org.junit.jupiter.api.Test;

/** What a mailbox costs among 1,000 ranks. */
class MailboxScaleTest {
  private static final int RANKS = 1_000;
  private static final int HOPS = 3;

  /** One rank sends more than its credit. */
  private static int sentBy(int rank) {
    return rank == 7 ? 20_000 : 10;
  }

  @Test
  void itTalksOnlyToItsOwnersAndDrainsInAFewRounds() {
    Encoding ints = Internals.format(Codec.of(int.class)).encoding();
    Dispatcher[] all = new Dispatcher[RANKS];
    int[] ended = new int[RANKS];
    try (Cluster cluster = new Cluster(RANKS, 1, false)) {
      Cost cost =
          cluster.run(
              rank -> {
                int next = (rank.id + 37) % RANKS;
                Dispatcher own =
                    new Dispatcher(
                        rank.messages,
                        rank.agreement,
                        (done, _) -> rank.pollUntil(done),
                        Trace.ofWorld(rank.id),
                        "a mailbox",
                        ints,
                        (_, hops) -> {
                          if ((int) hops < HOPS) {
                            all[rank.id].send(next, (int) hops + 1);
                          } else {
                            ended[rank.id]++;
                          }
                        });
                all[rank.id] = own;
                for (int i = 0; i < sentBy(rank.id); i++) {
                  own.send(next, 1);
                }
                assertThat(own.drain(Collective.DRAIN.word(0))).isTrue();
                assertThat(ended[rank.id])
                    .isEqualTo(sentBy(Math.floorMod(rank.id - 37 * HOPS, RANKS)));
                assertThat(own.buckets.used()).hasSize(1);
                own.shipments.end(true);
              });
      assertThat(cost.steps()).isLessThan(100);
      assertThat(cost.peers()).isLessThan(20);
    }
  }
}
