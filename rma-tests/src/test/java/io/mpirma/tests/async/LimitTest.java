package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.Window;
import io.mpirma.async.Delivery;
import io.mpirma.async.ProgressEngine;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class LimitTest {
  static final int HELD_MILLIS = 300;

  /** Keeps a rank at work, as the library sees it, until a peer deletes the file. */
  static void workWhileItExists(File file) throws InterruptedException {
    while (file.exists()) {
      Thread.sleep(5);
    }
  }

  @Test
  void copiesOfAConfinedSegmentCountAndTheirSubmitterWaitsForASlowReceiver() {
    File busy = Scratch.file("busy").toFile();
    int bytes = 8 << 20;
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              Semaphore submitted = new Semaphore(0);
              Threads sender =
                  Threads.start(
                      Thread.ofPlatform(),
                      1,
                      _ -> {
                        try (Arena arena = Arena.ofConfined()) {
                          MemorySegment data = arena.allocate(bytes);
                          for (int i = 0; i < 80; i++) {
                            var _ = engine.send(1, 0, data);
                            submitted.release();
                          }
                        }
                      });
              submitted.acquire((256 << 20) / bytes);
              boolean passedTheLimit = submitted.tryAcquire(HELD_MILLIS, TimeUnit.MILLISECONDS);
              assertThat(busy.delete()).isTrue();
              sender.join();
              assertThat(passedTheLimit).isFalse();
            } else {
              workWhileItExists(busy);
              MemorySegment into = MemorySegment.ofArray(new byte[bytes]);
              for (int i = 0; i < 80; i++) {
                assertThat(engine.receive(0, 0, into).join().length()).isEqualTo(bytes);
              }
            }
          }
        });
  }

  @Test
  void aSubmitterWaitsPastTheLimitOnRequests() {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world);
              Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1)) {
            Semaphore passes = new Semaphore(0);
            var _ = CallbackTest.runOnEngine(engine, passes::acquireUninterruptibly);
            Waiter.awaitLocally(passes::hasQueuedThreads);
            long[] value = {7};
            for (int i = 0; i < 262_144; i++) {
              var _ = engine.put(window, 0, 0, value);
            }
            assertHeldUntil(
                () -> assertThat(engine.put(window, 0, 0, value)).isNotNull(), passes::release);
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
  @Tag(Setup.LONG)
  void ranksThatSendPastTheLimitOnCopiesBeforeTheyReceiveMakeRoomForEachOther() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] field = new byte[100 << 20];
            for (byte i = 1; i <= 3; i++) {
              Arrays.fill(field, i);
              var _ = engine.send(1 - world.rank(), 0, field);
            }
            for (byte i = 1; i <= 3; i++) {
              Arrays.fill(field, i);
              assertThat(Arrays.mismatch(engine.receive(1 - world.rank(), 0).join().data(), field))
                  .isEqualTo(-1);
            }
          }
        });
  }

  /** The receiver has no future that could fail, so only the sender can end its wait. */
  @Test
  @Tag(Setup.EXHAUSTIVE)
  void pastTheHardLimitOfAReceiverThatWaitsBothRanksGetAnErrorThatNamesIt() {
    String limit = "rank 1 holds its limit of 4 GiB";
    Job.of(2)
        .withHugePages()
        .within(60)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                ProgressEngine engine = ProgressEngine.start(mpi.world());
                if (mpi.world().rank() == 0) {
                  byte[] data = new byte[64 << 10];
                  assertThatThrownBy(
                          () -> {
                            for (int i = 0; i < 80_000; i++) {
                              engine.send(1, 5, data).join();
                            }
                          })
                      .hasMessageContainingAll(limit, "from rank 0 with tag 5");
                }
                mpi.world().barrier();
                assertThatThrownBy(engine::close)
                    .isInstanceOf(RmaException.class)
                    .hasMessageContaining(limit);
              }
            })
        .assertSuccess();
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
    File busy = Scratch.file("busy").toFile();
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            byte[] data = new byte[129 << 20];
            if (world.rank() == 0) {
              Runnable send = () -> assertThat(engine.send(1, 1, data)).isNotNull();
              send.run();
              CompletableFuture<?> never = engine.receive(0, 0);
              CompletableFuture<Void> callback = never.handle((_, _) -> true).thenRun(send);
              assertHeldUntil(() -> never.cancel(false), () -> assertThat(busy.delete()).isTrue());
              callback.join();
            } else {
              workWhileItExists(busy);
              engine.receive(0, 1, MemorySegment.ofArray(data)).join();
              engine.receive(0, 1, MemorySegment.ofArray(data)).join();
            }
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
    Thread.sleep(HELD_MILLIS);
    assertThat(submitted).isFalse();
    release.run();
    thread.join();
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
