package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class LimitTest {
  /** Keeps a rank at work, as the library sees it, until a peer deletes the file. */
  static void workWhileItExists(File file) throws InterruptedException {
    while (file.exists()) {
      Thread.sleep(5);
    }
  }

  /** The allowance grows by the clock, so no machine is fast enough to take less time. */
  private static void assertSlowed(Runnable submitPastTheLimit) {
    long start = System.nanoTime();
    submitPastTheLimit.run();
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(200));
  }

  @Test
  void copiesOfAConfinedSegmentSlowTheirSubmitterButNotACallback() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world);
              Arena arena = Arena.ofConfined()) {
            MemorySegment data = arena.allocate(1 << 20);
            Runnable send = () -> assertThat(engine.send(0, 1, data)).isNotDone();
            IntStream.range(0, 256).forEach(_ -> send.run());
            assertSlowed(() -> IntStream.range(0, 32).forEach(_ -> send.run()));
            byte[] array = new byte[1 << 20];
            CallbackTest.runOnEngine(engine, () -> assertThat(engine.send(0, 1, array)).isNotDone())
                .join();
            for (int i = 0; i < 256 + 32 + 1; i++) {
              engine.receive(0, 1, MemorySegment.ofArray(array)).join();
            }
          }
        });
  }

  @Test
  void requestsThatCopyNothingCountToo() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world);
              Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1)) {
            Semaphore passes = new Semaphore(0);
            var _ = CallbackTest.runOnEngine(engine, passes::acquireUninterruptibly);
            Waiter.awaitLocally(passes::hasQueuedThreads);
            MemorySegment value = Arena.ofAuto().allocate(Long.BYTES, Long.BYTES);
            IntConsumer put = _ -> Objects.requireNonNull(engine.put(window, 0, 0, value));
            try {
              IntStream.range(0, 262_144).forEach(put);
              assertSlowed(() -> IntStream.range(0, 32_768).forEach(put));
            } finally {
              passes.release();
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void receivesThatArePostedBeforeTheirSendsLeaveThemRoom() {
    int count = 270_000;
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            int peer = 1 - world.rank();
            List<CompletableFuture<Delivery>> receives =
                Stream.generate(() -> engine.receive(peer, 0)).limit(count).toList();
            for (int i = 0; i < count; i++) {
              var _ = engine.send(peer, 0, MessageTest.number(i));
            }
            assertThat(receives.stream().mapToInt(it -> MessageTest.numberIn(it.join())).toArray())
                .isEqualTo(IntStream.range(0, count).toArray());
          }
        });
  }

  @Test
  void aCallbackHasTwiceTheRoomAndThenGetsAnError() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] data = new byte[256 << 20];
            Runnable send = () -> assertThat(engine.send(0, 1, data)).isNotDone();
            CompletableFuture<Void> callback =
                engine.receive(0, 0).thenRun(send).thenRun(send).thenRun(send);
            var _ = engine.send(0, 0, new byte[0]);
            assertThatThrownBy(callback::join).hasMessageContaining("its limit of 512 MiB");
            engine.receive(0, 1, MemorySegment.ofArray(data)).join();
            engine.receive(0, 1, MemorySegment.ofArray(data)).join();
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aThreadThatWaitsLongLeavesItsCoreToOthers() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            ThreadMXBean threads = ManagementFactory.getThreadMXBean();
            long before = threads.getCurrentThreadCpuTime();
            if (world.rank() == 0) {
              Thread.sleep(400);
              engine.send(1, 0, new byte[0]).join();
              Thread.sleep(400);
            } else {
              engine.receive(0, 0).join();
            }
            world.barrier();
            assertThat(Duration.ofNanos(threads.getCurrentThreadCpuTime() - before))
                .isLessThan(Duration.ofMillis(250));
          }
        });
  }

  @Test
  void withNothingPendingTheThreadWakesOnlyTenTimesASecond() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            CompletableFuture<Thread> thread =
                engine.receive(0, 0).thenApply(_ -> Thread.currentThread());
            var _ = engine.send(0, 0, new byte[0]);
            engine.quiesce();
            long id = thread.join().threadId();
            Thread.sleep(200);
            long sleeps = ManagementFactory.getThreadMXBean().getThreadInfo(id).getWaitedCount();
            Thread.sleep(200);
            assertThat(ManagementFactory.getThreadMXBean().getThreadInfo(id).getWaitedCount())
                .isBetween(sleeps, sleeps + 5);
          }
        });
  }
}
