package io.mpirma.tests.records;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Codec;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.records.Shapes.Chain;
import io.mpirma.tests.rig.Ranks;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class ValueMessageTest {
  private static final Codec<String> TEXTS = Codec.of(String.class);

  @Test
  void aValueArrivesAsItWasWhenItWasSent() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          Codec<List<String>> lists = Codec.listOf(TEXTS);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int length : new int[] {0, 1 << 20}) {
              List<String> own = new ArrayList<>(List.of("x".repeat(length) + world.rank()));
              CompletableFuture<Void> sent = engine.send(peer, 3, lists, own);
              own.clear();
              assertThat(engine.receive(peer, 3, lists).join())
                  .containsExactly("x".repeat(length) + peer);
              sent.join();
            }
          }
        });
  }

  @Test
  void aReceiveThatIsCancelledOrTimesOutTakesNoMessage() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            assertThat(engine.receive(peer, 0, TEXTS).cancel(false)).isTrue();
            assertThat(engine.receive(peer, 0, TEXTS).thenApply(String::length).cancel(false))
                .isTrue();
            assertThatThrownBy(engine.receive(peer, 0, TEXTS).orTimeout(5, MILLISECONDS)::join)
                .hasCauseInstanceOf(TimeoutException.class);
            assertThat(engine.receive(peer, 0, TEXTS).completeOnTimeout("", 5, MILLISECONDS).join())
                .isEmpty();
            world.barrier();
            engine.send(peer, 0, TEXTS, "late").join();
            assertThat(engine.receive(peer, 0, TEXTS).join()).isEqualTo("late");
          }
        });
  }

  @Test
  void aMessageThatCannotBeDecodedFailsOnlyItsFuture() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          Codec<Integer> parsed = Codec.ofBytes(_ -> new byte[0], bytes -> 1 / bytes.length);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            assertThatIllegalArgumentException()
                .isThrownBy(
                    () -> engine.send(peer, 0, Codec.of(Chain.class), Chain.ofDepth(501)).join());
            engine.send(peer, 0, new byte[3]).join();
            engine.send(peer, 0, Codec.of(long.class), 0L).join();
            engine.send(peer, 0, parsed, 0).join();
            engine.send(peer, 0, TEXTS, "good").join();
            for (int i = 0; i < 2; i++) {
              assertThatThrownBy(engine.receive(peer, 0, TEXTS)::join)
                  .hasCauseInstanceOf(IllegalArgumentException.class)
                  .hasMessageContaining("not sent with the codec of String");
            }
            assertThatThrownBy(engine.receive(peer, 0, parsed)::join)
                .hasCauseInstanceOf(ArithmeticException.class);
            assertThat(engine.receive(peer, 0, TEXTS).join()).isEqualTo("good");
          }
        });
  }
}
