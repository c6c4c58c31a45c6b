package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Reduction;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLock;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@SuppressWarnings("LockNotBeforeTry") // The tests hold it across steps.
class GlobalLockTest {
  /** A thread that is known to wait in the queue of ranks, which only its stack shows. */
  private record Asker(Thread thread, Threads outcome) {
    static Asker queued(Threads.Work ask) throws InterruptedException {
      CompletableFuture<Thread> started = new CompletableFuture<>();
      Threads outcome =
          Threads.start(
              Thread.ofPlatform(),
              1,
              number -> {
                started.complete(Thread.currentThread());
                ask.run(number);
              });
      Thread thread = started.join();
      while (thread.isAlive() && !waitsInQueue(thread.getStackTrace())) {
        Thread.sleep(1);
      }
      return new Asker(thread, outcome);
    }

    private static boolean waitsInQueue(StackTraceElement[] frames) {
      return IntStream.range(1, frames.length)
          .anyMatch(
              i ->
                  frames[i].getClassName().endsWith(".RankQueue")
                      && frames[i - 1].getClassName().equals(Waiter.class.getName()));
    }
  }

  /** Half of the threads give up after a moment and try again, so nodes are left and passed. */
  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void itExcludesThreadsAndRanksAndHandsOnWhatWasPut(Access access) {
    int times = Setup.scaled(500, 15);
    Ranks.run(
        4,
        world -> {
          access.select();
          try (GlobalLock lock = GlobalLock.create(world);
              GlobalArray.OfLong counter = GlobalArray.ofLong(world, 4)) {
            Threads.run(
                2,
                thread -> {
                  SplittableRandom random = new SplittableRandom(world.rank());
                  for (int i = 0; i < times; i++) {
                    if (thread == 0) {
                      lock.lock();
                    } else {
                      while (!lock.tryLock(
                          random.nextInt(3) * random.nextLong(100), TimeUnit.MICROSECONDS)) {
                        LockSupport.parkNanos(random.nextLong(100_000));
                      }
                    }
                    counter.put(3, counter.get(3) + 1);
                    lock.unlock();
                  }
                });
            world.barrier();
            assertThat(counter.get(3)).isEqualTo(8L * times);
          }
        });
  }

  @Test
  @Tag(Setup.MATRIX)
  void ranksGetItInTheOrderOfAskingPastOneThatLeft() {
    Ranks.run(
        4,
        world -> {
          try (GlobalLock lock = GlobalLock.create(world);
              GlobalArray.OfLong order = GlobalArray.ofLong(world, 1)) {
            int me = world.rank();
            if (me == 0) {
              lock.lock();
            }
            // A rank that has given up keeps its place until it is passed.
            for (int next : new int[] {3, 1, 2}) {
              world.barrier();
              if (me == next) {
                Asker asker =
                    Asker.queued(
                        _ ->
                            assertThatThrownBy(lock::lockInterruptibly)
                                .isInstanceOf(InterruptedException.class));
                asker.thread().interrupt();
                asker.outcome().join();
                assertThat(lock.tryLock(1, TimeUnit.MILLISECONDS)).isFalse();
              }
            }
            // They ask again in the other order.
            List<Asker> again = new ArrayList<>();
            for (int next : new int[] {2, 3}) {
              world.barrier();
              if (me == next) {
                again.add(
                    Asker.queued(
                        _ -> {
                          lock.lock();
                          order.put(0, 10 * order.get(0) + me);
                          lock.unlock();
                        }));
              }
            }
            world.barrier();
            if (me == 0) {
              lock.unlock();
            }
            for (Asker asker : again) {
              asker.outcome().join();
            }
            world.barrier();
            assertThat(order.get(0)).isEqualTo(32);
            if (me == 1) {
              assertThat(lock.tryLock()).isTrue();
              lock.unlock();
            }
          }
        });
  }

  @Test
  void itIsReentrantInterruptibleAndOnlyItsHoldersToUnlock() {
    Ranks.run(
        2,
        world -> {
          GlobalLock lock = GlobalLock.create(world);
          boolean holder = world.rank() == 0;
          if (holder) {
            lock.lock();
            assertThat(lock.tryLock()).isTrue();
            lock.unlock();
          }
          world.barrier();
          Threads.run(
              1,
              _ -> {
                assertThat(lock.tryLock()).isFalse();
                assertThatThrownBy(lock::unlock).isInstanceOf(IllegalMonitorStateException.class);
                CompletableFuture.delayedExecutor(30, TimeUnit.MILLISECONDS)
                    .execute(Thread.currentThread()::interrupt);
                assertThatThrownBy(lock::lockInterruptibly)
                    .isInstanceOf(InterruptedException.class);
                assertThat(Thread.interrupted()).isFalse();
              });
          world.barrier();
          if (!holder) {
            lock.lock(); // The holder's close releases it.
          }
          lock.close();
          assertThatIllegalStateException().isThrownBy(lock::lock);
          assertThatThrownBy(lock::newCondition).isInstanceOf(UnsupportedOperationException.class);
        });
  }

  @Test
  @SuppressWarnings("try") // The early close is the case under test.
  void closingItEndsAnotherThreadsWaitAndLeavesThePeersTheLock() {
    File waiting = Scratch.file("waiting").toFile();
    Ranks.run(
        2,
        world -> {
          try (GlobalLock lock = GlobalLock.create(world)) {
            assertThat(world.rank() == 0 || lock.tryLock()).isTrue();
            world.barrier();
            if (world.rank() == 0) {
              Asker waiter =
                  Asker.queued(
                      _ -> {
                        Throwable thrown = catchThrowable(lock::lock);
                        assertThat(waiting.delete()).isTrue();
                        assertThat(thrown).hasMessageContaining("closed");
                      });
              lock.close();
              waiter.outcome().join();
            } else {
              Waiter.awaitLocally(() -> !waiting.exists());
              lock.unlock();
              assertThat(lock.tryLock(5, TimeUnit.SECONDS)).isTrue();
            }
          }
        });
  }

  @Test
  void aCallbackCanHandItOnToAPeerThatIsJustJoining() {
    Ranks.run(
        2,
        world -> {
          int turns = Setup.scaled(5_000, 20);
          try (GlobalLock lock = GlobalLock.create(world);
              GlobalArray.OfLong inside = GlobalArray.ofLong(world, 2);
              ProgressEngine engine = ProgressEngine.start(world)) {
            AtomicInteger handedOn = new AtomicInteger();
            // Rank 1 goes on until it has often found the lock both taken and free.
            Runnable take =
                () -> {
                  int refused = 0;
                  while (refused < turns || handedOn.get() < turns) {
                    if (lock.tryLock()) {
                      inside.put(0, inside.get(0) + 1);
                      lock.unlock();
                      handedOn.incrementAndGet();
                    } else {
                      refused++;
                    }
                  }
                  inside.put(1, 1);
                };
            if (world.rank() == 0) {
              while (inside.get(1) == 0) {
                lock.lock();
                inside.put(0, inside.get(0) + 1);
                lock.unlock();
                handedOn.incrementAndGet();
                Thread.sleep(handedOn.get() % 64 == 0 ? 1 : 0);
              }
            } else {
              CompletableFuture<Void> callback = engine.receive(1, 0).thenRun(take);
              var _ = engine.send(1, 0, new byte[0]);
              callback.join();
            }
            assertThat(world.allReduce(handedOn.get(), Reduction.SUM)).isEqualTo(inside.get(0));
          }
        });
  }
}
