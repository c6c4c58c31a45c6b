package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LimitTest {
  @Test
  void aSubmitterWaitsPastTheLimitOnCopies() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              byte[] data = new byte[129 << 20];
              var _ = engine.send(1, 0, data);
              assertHeldUntil(
                  () -> assertThat(engine.send(1, 0, data)).isNotNull(), world::barrier);
            } else {
              world.barrier();
              engine.receive(0, 0).join();
              engine.receive(0, 0).join();
            }
          }
        });
  }

  @Test
  void aSubmitterWaitsPastTheLimitOnRequests() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            List<? extends CompletableFuture<?>> all =
                Stream.generate(() -> engine.receive(0, 0)).limit(262_144).toList();
            assertHeldUntil(
                () -> engine.receive(0, 0).cancel(false), () -> all.getFirst().cancel(false));
            all.forEach(receive -> receive.cancel(false));
          }
        });
  }

  @Test
  void aCallbackHasTwiceTheRoomAndThenGetsAnError() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] data = new byte[200 << 20];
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
  void aCallbackOnAnotherThreadWaitsAndLeavesTheProgressThreadItsRoom() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] data = new byte[129 << 20];
            Runnable send = () -> assertThat(engine.send(0, 1, data)).isNotDone();
            send.run();
            CompletableFuture<?> never = engine.receive(0, 0);
            CompletableFuture<Void> callback = never.handle((_, _) -> true).thenRun(send);
            Runnable receive = () -> engine.receive(0, 1, MemorySegment.ofArray(data)).join();
            assertHeldUntil(() -> never.cancel(false), receive);
            callback.join();
            receive.run();
          }
        });
  }

  private static void assertHeldUntil(Runnable submit, Runnable release) throws Exception {
    AtomicBoolean submitted = new AtomicBoolean();
    Threads thread =
        Threads.start(
            Thread.ofPlatform(),
            1,
            _ -> {
              submit.run();
              submitted.set(true);
            });
    Thread.sleep(500);
    assertThat(submitted).isFalse();
    release.run();
    thread.join();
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
