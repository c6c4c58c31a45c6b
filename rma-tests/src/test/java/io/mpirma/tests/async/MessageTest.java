package io.mpirma.tests.async;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.RankException;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.async.Receipt;
import io.mpirma.async.Traffic;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class MessageTest {
  static byte[] number(int value) {
    return ByteBuffer.allocate(4).putInt(value).array();
  }

  static int numberIn(Delivery delivery) {
    return ByteBuffer.wrap(delivery.data()).getInt();
  }

  @Test
  void emptyAndHugeMessagesCompleteInOrderAndAreCounted() {
    List<Integer> sizes = List.of(100 << 20, 0, 5);
    Ranks.run(
        2,
        world -> {
          byte[] pattern = new byte[100 << 20];
          new Random(1).nextBytes(pattern);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            List<byte[]> received = new CopyOnWriteArrayList<>();
            for (int i = 0; world.rank() == 1 && i < sizes.size(); i++) {
              var _ = engine.receive(0, 7).thenAccept(message -> received.add(message.data()));
            }
            world.barrier();
            for (int size : world.rank() == 0 ? sizes : List.<Integer>of()) {
              byte[] data = Arrays.copyOf(pattern, size);
              var _ = engine.send(1, 7, data);
              Arrays.fill(data, (byte) 0); // An array may be reused at once.
            }
            engine.quiesce();
            long total = (100 << 20) + 5;
            if (world.rank() == 1) {
              assertThat(received).map(data -> data.length).isEqualTo(sizes);
              received.forEach(
                  data ->
                      assertThat(Arrays.mismatch(data, 0, data.length, pattern, 0, data.length))
                          .isEqualTo(-1));
              assertThat(engine.traffic())
                  .containsExactly(new Traffic(0, 0, 3, total), new Traffic(0, 0, 0, 0));
            } else {
              assertThat(engine.traffic().get(1)).isEqualTo(new Traffic(3, total, 0, 0));
            }
          }
        });
  }

  @Test
  void segmentsReceiveFromAnyRankAndTooSmallAOneLosesNothing() {
    Ranks.run(
        4,
        world -> {
          try (Arena arena = Arena.ofShared();
              ProgressEngine engine = ProgressEngine.start(world)) {
            var _ = engine.send(0, 3, arena.allocate(8L + world.rank()).fill((byte) world.rank()));
            if (world.rank() == 0) {
              assertThatThrownBy(engine.receive(2, 3, arena.allocate(9))::join)
                  .cause()
                  .isInstanceOf(IllegalArgumentException.class)
                  .hasMessageContaining(
                      "from rank 2 with tag 3 has 10 bytes, but the segment only 9");
              List<Integer> sources = new ArrayList<>();
              for (int i = 0; i < 4; i++) {
                MemorySegment into =
                    i % 2 == 0 ? arena.allocate(20) : MemorySegment.ofArray(new int[5]);
                Receipt receipt = engine.receiveAny(3, into.fill((byte) 9)).join();
                assertThat(receipt.length()).isEqualTo(8 + receipt.source());
                assertThat(into.asSlice(0, receipt.length()).toArray(JAVA_BYTE))
                    .containsOnly(receipt.source());
                assertThat(into.asSlice(receipt.length()).toArray(JAVA_BYTE)).containsOnly(9);
                sources.add(receipt.source());
              }
              assertThat(sources).containsExactlyInAnyOrder(0, 1, 2, 3);
            }
          }
        });
  }

  @Test
  void badArgumentsAreRefusedAtTheCall() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            assertThatThrownBy(() -> engine.send(1, 0, new byte[1]).join())
                .isInstanceOf(RankException.class);
            assertThatThrownBy(() -> engine.receive(-1, 0).join())
                .isInstanceOf(RankException.class);
            for (int tag : new int[] {-1, Integer.MAX_VALUE}) {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> engine.receiveAny(tag).join())
                  .withMessageContaining("tags run from 0 to");
            }
            MemorySegment readOnly = MemorySegment.ofArray(new byte[1]).asReadOnly();
            assertThatIllegalArgumentException()
                .isThrownBy(() -> engine.receive(0, 0, readOnly).join());
          }
        });
  }

  @Test
  void aCancelledOrTimedOutReceiveLeavesTheMessageForTheNext() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            assertThat(engine.receive(0, 1).cancel(false)).isTrue();
            assertThatThrownBy(engine.receiveAny(1).orTimeout(5, TimeUnit.MILLISECONDS)::join)
                .hasCauseInstanceOf(TimeoutException.class);
            for (int i = 0; i < 300; i++) {
              CompletableFuture<Delivery> racing = engine.receive(0, 1);
              assertThat(engine.send(0, 1, number(i)).cancel(false)).isFalse();
              Thread.sleep(0, i % 3 * 20_000);
              assertThat(numberIn((racing.cancel(false) ? engine.receive(0, 1) : racing).join()))
                  .isEqualTo(i);
            }
          }
        });
  }

  @Test
  void aTimeoutDoesNotEndASendThatStillReadsTheCallersSegment() {
    Ranks.run(
        2,
        world -> {
          try (Arena arena = Arena.ofConfined();
              ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              CompletableFuture<?> inPlace =
                  engine.send(1, 0, arena.allocate(8 << 20)).orTimeout(1, TimeUnit.MILLISECONDS);
              assertThatThrownBy(
                      engine.send(1, 0, new byte[8 << 20]).orTimeout(30, TimeUnit.MILLISECONDS)
                          ::join)
                  .hasCauseInstanceOf(TimeoutException.class);
              assertThat(inPlace).isNotDone();
            }
            world.barrier();
            for (int i = 0; i < 2 * world.rank(); i++) {
              assertThat(engine.receive(0, 0).join().data()).hasSize(8 << 20);
            }
          }
        });
  }

  @Test
  void tenThousandVirtualThreadsEachWaitOnAReceive() {
    int count = 10_000;
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            int waiters = world.rank() * count;
            CountDownLatch posted = new CountDownLatch(waiters);
            Threads threads =
                Threads.start(
                    Thread.ofVirtual(),
                    waiters,
                    tag -> {
                      CompletableFuture<Delivery> message = engine.receive(0, tag);
                      posted.countDown();
                      assertThat(numberIn(message.join())).isEqualTo(tag);
                    });
            posted.await(); // Never, if a waiter held its carrier.
            world.barrier();
            for (int tag = count - waiters - 1; tag >= 0; tag--) {
              var _ = engine.send(1, tag, number(tag));
            }
            threads.join();
          }
        });
  }

  @Test
  void anInterruptEndsAGetWhileOtherMessagesKeepComing() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Delivery> never = engine.receive(0, 1);
            Thread.currentThread().interrupt();
            assertThatThrownBy(never::get).isInstanceOf(InterruptedException.class);
            FutureTask<Delivery> get = new FutureTask<>(never::get);
            Thread listener = Thread.ofPlatform().start(get);
            for (int i = 0; !get.isDone(); i++) {
              assertThat(i).isLessThan(1_000_000);
              var _ = engine.send(0, 0, new byte[1]);
              engine.receive(0, 0).join();
              if (i == 100) {
                listener.interrupt();
              }
            }
            listener.join();
            assertThat(get.exceptionNow()).isInstanceOf(InterruptedException.class);
            never.cancel(false);
          }
        });
  }
}
