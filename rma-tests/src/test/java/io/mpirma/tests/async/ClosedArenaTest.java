package io.mpirma.tests.async;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.async.Receipt;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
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
            try (Arena arena = confined ? Arena.ofConfined() : Arena.ofShared()) {
              var _ = engine.send(0, 0, arena.allocate(bytes).fill((byte) 7));
              orphaned = engine.receive(0, 1, arena.allocate(BYTES));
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
  void aConfinedArenaThatClosesUnderAWriteLendsItsMemoryToNoOther() {
    Ranks.run(
        1,
        world -> {
          byte[] message = new byte[96 << 10];
          Arrays.fill(message, (byte) 7);
          MemorySegment zeros = MemorySegment.ofArray(new byte[message.length]);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int round = 0; round < 300; round++) {
              CompletableFuture<Receipt> receive;
              try (Arena arena = Arena.ofConfined()) {
                MemorySegment into = arena.allocate(message.length);
                receive = engine.receive(0, 0, into);
                var _ = engine.send(0, 0, message);
                while (into.get(JAVA_BYTE, 0) == 0) {
                  VarHandle.fullFence();
                }
              }
              try (Arena next = Arena.ofConfined()) {
                MemorySegment reused = next.allocate(message.length);
                receive.handle((_, _) -> true).join();
                assertThat(reused.mismatch(zeros)).isEqualTo(-1);
              }
            }
          }
        });
  }
}
