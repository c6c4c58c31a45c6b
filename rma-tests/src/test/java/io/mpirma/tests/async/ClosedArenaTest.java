package io.mpirma.tests.async;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.async.Receipt;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An arena that is closed under a pending request fails that request at most. */
class ClosedArenaTest {
  /** Large enough that closing its arena unmaps it. */
  private static final int BYTES = 40 << 20;

  @ParameterizedTest
  @CsvSource({"true, 8", "false, 8", "true, " + BYTES, "false, " + BYTES})
  void aSendKeepsItsDataAndAReceiveFails(boolean confined, int bytes) {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Receipt> orphaned;
            try (Arena arena = confined ? Arena.ofConfined() : Arena.ofShared();
                Arena shared = Arena.ofShared()) {
              var _ = engine.send(0, 0, arena.allocate(bytes).fill((byte) 7));
              orphaned = engine.receive(0, 1, shared.allocate(BYTES));
            }
            var _ = engine.send(0, 1, new byte[bytes]);
            assertThatThrownBy(orphaned::join).hasMessageContaining("arena");
            assertThat(engine.receive(0, 1).join().data()).hasSize(bytes);
            assertThat(engine.receive(0, 0).join().data()[bytes - 1]).isEqualTo((byte) 7);
          }
        });
  }

  @OnEachPath
  void aPutKeepsItsDataAndAGetEnds(Access access) {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world);
              Window.OfLong window = access.longs(world, BYTES / Long.BYTES)) {
            Semaphore closed = new Semaphore(0);
            var _ = engine.receive(0, 0).thenRun(closed::acquireUninterruptibly);
            var _ = engine.send(0, 0, new byte[0]);
            while (!closed.hasQueuedThreads()) {
              Thread.sleep(1);
            }
            CompletableFuture<?> put;
            CompletableFuture<?> get;
            try (Arena arena = Arena.ofShared()) {
              put = engine.put(window, 0, 0, arena.allocate(BYTES).fill((byte) -1));
              get = engine.get(window, 0, 0, arena.allocate(BYTES));
            }
            closed.release();
            put.join();
            assertThatThrownBy(get::join).hasMessageContaining("arena");
            assertThat(window.get(0, window.length() - 1)).isEqualTo(-1);
          }
        });
  }

  @Test
  void everyRequestThatWritesLaterRefusesAConfinedSegment() {
    Ranks.run(
        2,
        world -> {
          try (Arena arena = Arena.ofConfined();
              Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
              ProgressEngine engine = ProgressEngine.start(world)) {
            MemorySegment confined = arena.allocate(8).fill((byte) 1);
            MemorySegment reduced = world.rank() == 1 ? confined : Arena.ofAuto().allocate(8);
            assertThatThrownBy(engine.allReduce(RmaElement.INT8, reduced, Reduction.MIN)::join)
                .cause()
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("rank 1", "Arena.ofShared()");
            var _ = engine.send(world.rank(), 0, new byte[8]);
            for (Supplier<CompletableFuture<?>> request :
                List.<Supplier<CompletableFuture<?>>>of(
                    () -> engine.receive(world.rank(), 0, confined),
                    () -> engine.receiveAny(0, confined),
                    () -> engine.get(window, 0, 0, confined))) {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> request.get().join())
                  .withMessageContaining("Arena.ofShared()");
            }
            assertThat(engine.receiveAny(0).join().data()).hasSize(8);
            assertThat(confined.toArray(JAVA_BYTE)).containsOnly(1);
          }
        });
  }

  @Test
  void aSharedArenaMayCloseWhileAMessageLands() {
    Ranks.run(
        1,
        world -> {
          MemorySegment ones = Arena.ofAuto().allocate(4 << 20).fill((byte) 1);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int round = 0; round < 10; round++) {
              CompletableFuture<Receipt> receive;
              try (Arena arena = Arena.ofShared()) {
                MemorySegment into = arena.allocate(BYTES);
                receive = engine.receive(0, 0, into);
                var _ = engine.send(0, 0, ones);
                while (into.get(JAVA_BYTE, 0) == 0) {
                  VarHandle.fullFence();
                }
              }
              assertThat(receive.handle((got, e) -> String.valueOf(e == null ? got.length() : e)))
                  .succeedsWithin(Duration.ofSeconds(30), STRING)
                  .containsAnyOf("4194304", "arena");
            }
          }
        });
  }

  @Test
  void anExchangeWritesAConfinedSegmentOnlyWhenItsRoundIsAwaited() {
    Ranks.run(
        1,
        world -> {
          byte[] out = {1};
          try (Arena arena = Arena.ofConfined();
              ProgressEngine engine = ProgressEngine.start(world)) {
            MemorySegment in = arena.allocate(1);
            try (Exchange exchange =
                Exchange.builder(engine)
                    .send(0, 0, MemorySegment.ofArray(out))
                    .receive(0, 0, in)
                    .build()) {
              exchange.start();
              engine.quiesce();
              assertThat(in.get(JAVA_BYTE, 0)).isZero();
              exchange.await();
              assertThat(in.get(JAVA_BYTE, 0)).isOne();
              out[0] = 2;
              exchange.start();
            }
            assertThat(in.get(JAVA_BYTE, 0)).isEqualTo((byte) 2);
          }
        });
  }

  @Test
  void anExchangeWhoseConfinedArenaClosedInARoundFailsInAwait() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            Exchange exchange;
            try (Arena arena = Arena.ofConfined()) {
              MemorySegment both = arena.allocate(BYTES);
              exchange = Exchange.builder(engine).send(0, 0, both).receive(0, 0, both).build();
              exchange.start();
            }
            try (exchange) {
              assertThatIllegalStateException()
                  .isThrownBy(exchange::await)
                  .withMessageContaining("arena is closed");
            }
          }
        });
  }
}
