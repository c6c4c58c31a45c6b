package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExchangeTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  @Tag(Setup.MATRIX)
  void tenRoundsEachReceiveTheLeftNeighboursData(int ranks) {
    Ranks.run(
        ranks,
        world -> {
          int left = (world.rank() + ranks - 1) % ranks;
          byte[] in = new byte[100_000];
          try (Arena arena = Arena.ofConfined();
              ProgressEngine engine = ProgressEngine.start(world)) {
            MemorySegment out = arena.allocate(in.length);
            Exchange exchange =
                Exchange.builder(engine)
                    .send((world.rank() + 1) % ranks, 0, out)
                    .receive(left, 0, MemorySegment.ofArray(in))
                    .build();
            assertThatIllegalStateException().isThrownBy(exchange::await);
            for (int round = 0; round < 10; round++) {
              out.fill((byte) (10 * world.rank() + round));
              exchange.start();
              assertThatIllegalStateException()
                  .isThrownBy(exchange::start)
                  .withMessageContaining("under way");
              exchange.await();
              assertThat(MemorySegment.ofArray(in).mismatch(out.fill((byte) (10 * left + round))))
                  .isEqualTo(-1);
            }
            exchange.close();
            assertThatIllegalStateException()
                .isThrownBy(exchange::start)
                .withMessageContaining("closed");
          }
        });
  }

  @Test
  void aFailedExchangeWithdrawsItsOtherReceivesWhenItCloses() {
    Ranks.run(
        1,
        world -> {
          byte[] untouched = new byte[1];
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            try (Exchange exchange =
                Exchange.builder(engine)
                    .send(0, 0, MemorySegment.NULL)
                    .receive(0, 0, MemorySegment.ofArray(new byte[1]))
                    .receive(0, 1, MemorySegment.ofArray(untouched))
                    .build()) {
              exchange.start();
              assertThatIllegalArgumentException().isThrownBy(exchange::await);
            }
            var _ = engine.send(0, 1, new byte[] {7});
            assertThat(engine.receive(0, 1).join().data()).containsExactly(7);
            assertThat(untouched).containsExactly(0);
          }
        });
  }

  @ParameterizedTest
  @CsvSource({
    "true, await, receive from rank 0 with tag 5",
    "false, await, send to rank 0 with tag 5",
    "true, close, receive from rank 0 with tag 5"
  })
  void aWaitThatGivesUpNamesTheMessageWithoutAPartner(
      boolean receive, String call, String message) {
    Ranks.run(
        1,
        world -> {
          MemorySegment large = MemorySegment.ofArray(new byte[8 << 20]);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            Exchange.Builder builder =
                Exchange.builder(engine)
                    .receive(0, 4, MemorySegment.NULL)
                    .send(0, 4, MemorySegment.NULL);
            try (Exchange exchange =
                (receive ? builder.receive(0, 5, large) : builder.send(0, 5, large)).build()) {
              exchange.start();
              System.setProperty("io.mpirma.closeTimeout", "0.5");
              assertThatThrownBy(call.equals("await") ? exchange::await : exchange::close)
                  .hasMessageContainingAll("Exchange." + call, message);
            } finally {
              System.clearProperty("io.mpirma.closeTimeout");
            }
            if (!receive) {
              engine.receive(0, 5).join();
            }
          }
        });
  }

  @Test
  void aMessageOfTheWrongSizeComesOutOfAwait() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int size = 4 + world.rank();
          try (ProgressEngine engine = ProgressEngine.start(world);
              Exchange exchange =
                  Exchange.builder(engine)
                      .send(peer, 0, MemorySegment.ofArray(new byte[size]))
                      .receive(peer, 0, MemorySegment.ofArray(new byte[size]))
                      .build()) {
            exchange.start();
            assertThatIllegalArgumentException()
                .isThrownBy(exchange::await)
                .withMessageContaining("from rank %d with tag 0 has %d bytes", peer, 4 + peer);
            assertThatIllegalStateException().isThrownBy(exchange::start);
            if (world.rank() == 0) {
              assertThat(engine.receive(1, 0).join().data()).hasSize(5);
            }
          }
        });
  }
}
