package io.mpirma.tests.job;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.Delivery;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLock;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.OnTimeAndLate;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.BufferedWriter;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the peers of a failed rank see, and what is no failure. */
@Execution(ExecutionMode.CONCURRENT)
class ToldTest {
  private static void assertTold(ThrowingCallable call) {
    Throwable thrown = catchThrowable(call);
    Throwable told =
        thrown instanceof CompletionException || thrown instanceof ExecutionException
            ? thrown.getCause()
            : thrown;
    assertThat(told)
        .isInstanceOfSatisfying(RankFailedException.class, it -> assertThat(it.rank()).isOne());
    assertThat(told.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("assertTold"));
  }

  /** Returns once each of {@code count} threads has been seen asleep. */
  private static void awaitAsleep(List<Thread> threads, int count) throws InterruptedException {
    for (int i = 0; i < count; i++) {
      while (threads.size() <= i || threads.get(i).getState() == Thread.State.RUNNABLE) {
        Thread.sleep(1);
      }
    }
  }

  /** Rank 1 fails as rank 0's waits begin, or when all of them are asleep. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag(Setup.EACH_BUILD)
  @SuppressWarnings("LockNotBeforeTry") // Its holder dies.
  void everyWaitAndEveryLaterOperationThrows(boolean late) {
    Marker mayFail = new Marker();
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2),
            () -> {
              Mpi mpi = Mpi.init();
              Communicator world = mpi.world();
              Communicator other = world.duplicate();
              Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
              GlobalArray.OfLong array = GlobalArray.ofLong(world, 2);
              GlobalLongMap map = GlobalLongMap.create(world, 10);
              GlobalLock lock = GlobalLock.create(world);
              Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 1, 1), new Lane(1, 0, 1, 1)));
              ProgressEngine engine = ProgressEngine.start(world);
              array.put(0, 7);
              GlobalLongMap.Batch batch = map.batch();
              if (world.rank() == 1) {
                lock.lock();
              } else {
                ring.send(1, new byte[1]);
              }
              world.barrier();
              if (world.rank() == 1) {
                mayFail.await();
              }
              Cause.throwOn(1, world);
              Exchange exchange =
                  Exchange.builder(engine).receive(1, 2, MemorySegment.NULL).build();
              exchange.start();
              List<ThrowingCallable> waits =
                  List.of(
                      world::barrier,
                      () -> Window.allocate(other, RmaElement.INT8, 1),
                      () -> array.await(1, value -> value > 0, Duration.ofHours(1)),
                      lock::lock,
                      ring::take,
                      () -> ring.send(1, new byte[1]),
                      () -> engine.receive(1, 0).thenRun(() -> {}).join(),
                      () -> engine.receiveAny(1).get(),
                      exchange::await);
              List<Thread> waiting = new CopyOnWriteArrayList<>();
              Threads told =
                  Threads.start(
                      Thread.ofVirtual(),
                      waits.size(),
                      i -> {
                        waiting.add(Thread.currentThread());
                        assertTold(waits.get(i));
                      });
              awaitAsleep(waiting, late ? waits.size() : 0);
              mayFail.set();
              told.join();
              long[] own = new long[1];
              List<ThrowingCallable> later =
                  List.of(
                      () -> window.put(0, 0, 1),
                      () -> window.fetchAdd(1, 0, 1),
                      () -> window.get(0, 0, own),
                      () -> window.readLocalVolatile(0, own),
                      () -> array.fetchAdd(0, 1),
                      () -> map.get(1),
                      () -> batch.addTo(1, 1),
                      ring::poll,
                      engine::quiesce,
                      Mpi::init,
                      batch::close);
              Stream.concat(waits.stream(), later.stream()).forEach(ToldTest::assertTold);
              window.readLocal(0, own);
              long saved = array.local().get(JAVA_LONG, 0);
              exchange.close();
              ring.close();
              mpi.close();
              System.out.println("saved " + saved);
            });
    assertThat(result.out()).as("%s", result).contains("saved 7");
  }

  /** The barrier pairs with its peer's, which then closes healthily. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag(Setup.LONG)
  void aWaitInAFinallyBlockWaitsAndWarnsWithItsLine(boolean late) {
    Marker warned = new Marker();
    String log = Scratch.file("log").toString();
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2),
            () -> {
              warned.setWhenSaid("an exception is passing through a finally");
              try (Mpi mpi = Mpi.init();
                  BufferedWriter out = Files.newBufferedWriter(Path.of(log + mpi.world().rank()))) {
                Threads.start(
                        Thread.ofVirtual(),
                        1,
                        _ -> {
                          try {
                            out.write("a result");
                            Cause.throwOn(1, mpi.world());
                            if (late) {
                              warned.await();
                            }
                          } finally {
                            mpi.world().barrier();
                          }
                        })
                    .joinOrRethrow();
              }
            });
    assertThat(List.of(Path.of(log + 0), Path.of(log + 1)))
        .allSatisfy(it -> assertThat(it).hasContent("a result"));
    if (late) {
      assertThat(result.err())
          .containsPattern("an exception is passing .* at ToldTest.java:[0-9]+");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag(Setup.LONG)
  void ranksThatAllThrowAllFinishTheirHandlers(boolean late) {
    Marker awaited = new Marker();
    List<Marker> allocated = List.of(new Marker(), new Marker());
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  awaited.setWhenSaid("the job waits for rank 0");
                  int rank = -1;
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong _ = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                    rank = mpi.world().rank();
                    allocated.get(rank).set();
                    allocated.get(1 - rank).await(); // Or the news could overtake it.
                    Cause.throwOn(rank, mpi.world());
                  } catch (ArithmeticException e) {
                    if (rank == 0) {
                      if (late) {
                        awaited.await();
                      }
                      System.out.println("saved");
                      System.exit(75);
                    }
                    throw e;
                  }
                });
    assertThat(result.assertStatus(1).out()).contains("saved");
  }

  @OnTimeAndLate
  @Tag(Setup.LONG)
  void neitherAWorkersDeathNorARecoveryFromATimedWaitFailsTheJob(long late) {
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                Communicator world = mpi.world();
                Thread.sleep(world.rank() == 0 ? late : 0);
                Thread.ofPlatform()
                    .start(
                        () -> {
                          try (Window.OfLong _ = Window.allocate(world, RmaElement.INT64, 1)) {
                            Cause.throwOn(1, world);
                            LockSupport.parkNanos(late * 1_000_000);
                          }
                        })
                    .join();
                CompletableFuture<Delivery> never = engine.receive(0, 0);
                try {
                  try {
                    Cause.throwOn(1, world);
                  } finally {
                    never.get(late / 2, TimeUnit.MILLISECONDS);
                  }
                } catch (TimeoutException _) {
                  never.cancel(false);
                }
                assertThat(world.allReduce(1, Reduction.SUM)).isEqualTo(2);
              }
            })
        .assertSuccess();
  }

  @Test
  @Tag(Setup.LONG)
  void aWorkerThatIsStillSavingOutlivesADeadMain() {
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(1),
            () -> {
              Callable<Boolean> save =
                  () -> {
                    new ProcessBuilder("sleep", "2").start().waitFor();
                    System.out.println("saved");
                    return true;
                  };
              Communicator world = Mpi.init().world();
              Thread main = Thread.currentThread();
              Thread.UncaughtExceptionHandler own = (_, e) -> e.printStackTrace();
              main.setUncaughtExceptionHandler(own);
              while (own.equals(main.getUncaughtExceptionHandler())) {
                Thread.sleep(1); // The library puts its handler in front again.
              }
              var _ = Executors.newFixedThreadPool(1).submit(save);
              Cause.throwOn(0, world);
            });
    assertThat(result.out()).contains("saved");
  }

  @Test
  void closeTimeoutBoundsTheWaitForARankThatNeverEnds() {
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(2),
            () -> {
              try (Mpi mpi = Mpi.init()) {
                System.setProperty("io.mpirma.closeTimeout", "0.5");
                Cause.throwOn(1, mpi.world());
                Thread.sleep(Duration.ofHours(1));
              }
            });
    assertThat(result.err()).contains("gives up, as -Dio.mpirma.closeTimeout asks");
  }

  @Test
  @Tag(Setup.LONG)
  void aMismatchInAFinallyBlockNamesTheExceptionThatItReplaces() {
    Job.of(2)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                try {
                  Cause.throwOn(1, mpi.world());
                  mpi.world().allGather(1);
                } finally {
                  mpi.world().barrier();
                }
              }
            })
        .assertFailure(
            "replaces an exception that was passing at ToldTest.java:", "RankFailedException");
  }

  @Test
  @Tag(Setup.LONG)
  void aPoolFinishesItsShortTasksAfterMainHasDied() {
    Run.Result result =
        Cause.assertEndsTheJob(
            Job.of(1),
            () -> {
              Communicator world = Mpi.init().world();
              ExecutorService pool = Executors.newFixedThreadPool(1);
              long end = System.nanoTime() + 2_000_000_000;
              Runnable[] task = new Runnable[1];
              task[0] =
                  () ->
                      pool.execute(
                          System.nanoTime() < end ? task[0] : () -> System.out.println("saved"));
              pool.execute(task[0]);
              Cause.throwOn(0, world);
            });
    assertThat(result.out()).contains("saved");
  }

  /** The thread has the name of those that run a program's signal handlers. */
  @Test
  @Tag(Setup.LONG)
  void anExitKeepsItsStatusFromASignalHandlerAndUnderNewLogSettings() {
    Marker started = new Marker();
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    java.util.logging.LogManager.getLogManager().readConfiguration();
                    if (mpi.world().rank() == 1) {
                      started.await();
                      Thread.ofPlatform()
                          .name("SIGUSR1 handler")
                          .start(() -> System.exit(75))
                          .join();
                    }
                    started.set();
                    assertTold(mpi.world()::barrier);
                    System.out.println("told");
                  }
                });
    assertThat(result.assertStatus(75).out()).contains("told");
  }
}
