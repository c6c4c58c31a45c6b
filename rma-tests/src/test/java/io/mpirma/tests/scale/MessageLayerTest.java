package io.mpirma.tests.scale;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.progress.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The layer's own rules, on a network whose credit is short and whose steps are counted. */
class MessageLayerTest {
  @Test
  void anExceptionInAHandlerFailsItsRank() {
    Cluster cluster = new Cluster(2, 1, false); // Not closed: a failed rank leaves frames.
    assertThatThrownBy(
            () ->
                cluster.run(
                    rank -> {
                      Endpoint endpoint =
                          rank.messages.open(
                              "a test",
                              _ -> {
                                throw new ArithmeticException("the handler's");
                              },
                              true);
                      if (rank.id == 0) {
                        endpoint.send(new OutgoingMessage(1, 0, Flow.ONE_WAY).begin(0));
                      }
                      while (!endpoint.settle()) {}
                    }))
        .hasMessageContainingAll("rank 1 failed", "the handler's");
  }

  @Test
  void confirmCoversPostedMessagesThatHadNoCredit() {
    List<Long> handled = new ArrayList<>();
    try (Cluster cluster = new Cluster(2, 1, false)) {
      cluster.run(
          rank -> {
            Endpoint endpoint =
                rank.messages.open("a test", piece -> handled.add(piece.word(0)), true);
            for (long i = 0; rank.id == 0 && i < 50; i++) {
              endpoint.post(new OutgoingMessage(1, 0, Flow.ONE_WAY, i).begin(0));
            }
            endpoint.confirm();
            if (rank.id == 0) {
              assertThat(handled).isEqualTo(LongStream.range(0, 50).boxed().toList());
            }
            while (!endpoint.settle()) {}
          });
    }
  }

  /** As when a thread enters a collective while another closes a ring. */
  @Test
  void aConfirmThatComesAfterTheSettlingSendsNothing() {
    try (Cluster cluster = new Cluster(2, 1, false)) {
      cluster.run(
          rank -> {
            Endpoint endpoint = rank.messages.open("a test", _ -> true, true);
            endpoint.send(new OutgoingMessage(1 - rank.id, 0, Flow.ONE_WAY).begin(0));
            while (!endpoint.settle()) {}
            long before = rank.messages.channels().getFirst().sent();
            endpoint.confirm();
            long after = rank.messages.channels().getFirst().sent();
            while (!endpoint.settle()) {}
            assertThat(after).isEqualTo(before);
          });
    }
  }

  /** A pass that began before the layer left the passes may meet its channels being freed. */
  @Test
  void aLatePassLeavesALayerWithoutEndpointsAlone() {
    try (Cluster cluster = new Cluster(2, 1, false)) {
      cluster.run(
          rank -> {
            Endpoint endpoint = rank.messages.open("a test", _ -> true, true);
            if (rank.id == 0) {
              endpoint.send(new OutgoingMessage(1, 0, Flow.ONE_WAY).begin(0));
              endpoint.end(false);
              assertThat(rank.messages.advance(System.nanoTime())).isEqualTo(Progress.NOTHING_DUE);
            } else {
              rank.pollUntil(
                  () -> {
                    var _ = endpoint.poll();
                    return rank.messages.channels().getFirst().received() > 0;
                  });
            }
          });
    }
  }

  /** As a collective does beside a thread that streams on a ring. */
  @Test
  void confirmDoesNotWaitForWhatIsSentMeanwhile() {
    boolean[] confirmed = {false};
    try (Cluster cluster = new Cluster(2, 1, false)) {
      cluster.run(
          rank -> {
            Endpoint[] endpoint = new Endpoint[1];
            Runnable send =
                () -> endpoint[0].post(new OutgoingMessage(1 - rank.id, 0, Flow.ONE_WAY).begin(0));
            endpoint[0] =
                rank.messages.open(
                    "a test",
                    _ -> {
                      if (!confirmed[0]) {
                        send.run();
                      }
                      return true;
                    },
                    true);
            send.run();
            if (rank.id == 0) {
              endpoint[0].confirm(); // The cluster fails a rank that waits for ever.
              confirmed[0] = true;
            }
            while (!endpoint[0].settle()) {}
          });
    }
  }

  @Test
  void terminationWaitsForWhatHandlersSend() {
    int ranks = 100;
    int hops = 250;
    int[] handled = {0};
    try (Cluster cluster = new Cluster(ranks, 1, false)) {
      cluster.run(
          rank -> {
            Endpoint[] endpoint = new Endpoint[1];
            Runnable passOn =
                () ->
                    endpoint[0].post(
                        new OutgoingMessage((rank.id + 1) % ranks, 0, Flow.ONE_WAY).begin(0));
            endpoint[0] =
                rank.messages.open(
                    "a test",
                    _ -> {
                      if (++handled[0] < hops) {
                        passOn.run();
                      }
                      return true;
                    },
                    true);
            if (rank.id == 0) {
              passOn.run();
            }
            while (!endpoint[0].settle()) {}
            assertThat(handled[0]).isEqualTo(hops);
          });
    }
  }
}
