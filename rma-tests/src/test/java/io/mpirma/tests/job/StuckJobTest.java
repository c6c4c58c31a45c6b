package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.mailbox.Mailbox;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The report of where a job's ranks are. */
class StuckJobTest {
  private static final String AT = " at StuckJobTest\\.java:\\d+";

  @Test
  @Tag(Setup.LONG)
  void oneRankNamesTheLateOneAfterTenSecondsAndTheJobGoesOn() {
    Marker reported = new Marker();
    Run.Result result =
        Job.of(4)
            .run(
                () -> {
                  reported.setWhenSaid("after 1");
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1)) {
                    if (mpi.world().rank() == 3) {
                      reported.await();
                      assertThat(window.fetchAdd(0, 0, 1)).isZero();
                    }
                    var _ = mpi.world().gather(Codec.of(String.class), 0, "done");
                  }
                });
    assertThat(result.assertSuccess().err())
        .containsOnlyOnce("after 1")
        .containsPattern(
            "after 1\\d s: ranks 0-2 wait in gather\\(\\)"
                + AT
                + "; rank 3 is at work in Marker\\.await at Marker\\.java:\\d+\n");
  }

  @Test
  @Tag(Setup.MATRIX)
  void closeTimeoutsExceptionSaysWhereEachRankOfADeadlockWaits() {
    Run.Result result =
        Job.of(3)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Communicator other = mpi.world().duplicate();
                      ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                    mpi.world().barrier();
                    switch (mpi.world().rank()) {
                      case 0 -> other.barrier();
                      case 1 -> {
                        try (var readers = Executors.newVirtualThreadPerTaskExecutor()) {
                          for (int i = 0; i < 1000; i++) {
                            readers.execute(() -> engine.receive(0, 0).join());
                          }
                        }
                      }
                      default -> {
                        System.setProperty("io.mpirma.closeTimeout", "2");
                        mpi.world().barrier();
                      }
                    }
                  }
                });
    assertThat(result.assertFailure("gives up").err())
        .containsPattern(
            "asks\\. In the job, rank 0 waits in barrier\\(\\)"
                + AT
                + "; rank 1 waits in join\\(\\)"
                + AT
                + "; rank 2 waits in barrier\\(\\)"
                + AT
                + "; rank 1 is blocked in StuckJobTest\\.\\S+"
                + AT
                + "\\. Every rank waits, so this looks like a deadlock\\.");
  }

  @Test
  @Tag(Setup.LONG)
  void aHandlerThatRunsInsideAWaitIsAtWork() {
    Marker handling = new Marker();
    Marker gaveUp = new Marker();
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  gaveUp.setWhenSaid("gives up");
                  try (Mpi mpi = Mpi.init();
                      Communicator other = mpi.world().duplicate();
                      Mailbox<Long> tasks =
                          Mailbox.open(
                              mpi.world(),
                              Codec.of(Long.class),
                              (_, _, _) -> {
                                handling.set();
                                gaveUp.await();
                              })) {
                    if (mpi.world().rank() == 0) {
                      Thread.sleep(1_500); // By then the drain counts as a long wait.
                      tasks.send(1, 7L);
                      tasks.poll();
                      handling.await();
                      System.setProperty("io.mpirma.closeTimeout", "0.2");
                      assertThatThrownBy(other::barrier).satisfies(System.err::println);
                    } else {
                      tasks.drain();
                    }
                  }
                });
    assertThat(result.err())
        .containsPattern("; rank 1 is at work in Marker\\.await at Marker\\.java:\\d+\n")
        .doesNotContain("deadlock");
  }

  enum Moving {
    TIMEOUT("waits with a timeout in get()"),
    WORKER("is at work in Marker.await"),
    CALLBACKS("is at work in an engine");

    final String words;

    Moving(String words) {
      this.words = words;
    }
  }

  private static void echo(ProgressEngine engine) {
    var _ = engine.send(1, 1, MemorySegment.NULL);
    var _ = engine.receive(1, 1).thenRunAsync(() -> echo(engine));
  }

  @Tag(Setup.EXHAUSTIVE)
  @ParameterizedTest
  @EnumSource
  void aJobWhoseMainThreadsAllWaitIsNoDeadlockIfSomethingMoves(Moving moving) {
    Marker gaveUp = new Marker();
    Run.Result result =
        Job.of(2)
            .run(
                () -> {
                  gaveUp.setWhenSaid("has failed");
                  try (Mpi mpi = Mpi.init();
                      ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                    if (mpi.world().rank() == 0) {
                      System.setProperty("io.mpirma.closeTimeout", "2");
                      mpi.world().barrier();
                    }
                    switch (moving) {
                      case TIMEOUT -> engine.receive(0, 0).get(60, TimeUnit.SECONDS);
                      case WORKER -> Thread.ofPlatform().daemon(false).start(gaveUp::await);
                      case CALLBACKS -> echo(engine);
                    }
                    engine.receive(0, 0).join();
                  }
                });
    assertThat(result.assertFailure("gives up").err())
        .contains("rank 1 " + moving.words)
        .doesNotContain("deadlock");
  }

  @Tag(Setup.EXHAUSTIVE)
  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void aFrozenRankIsNamed(int frozen) {
    Marker thawed = new Marker();
    Run.Result result =
        Job.of(3)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init()) {
                    List<Long> pids =
                        mpi.world().allGather(Codec.of(Long.class), ProcessHandle.current().pid());
                    if (mpi.world().rank() != 1) {
                      thawed.await();
                      return;
                    }
                    Run.of("sh", "-c", "kill -STOP " + pids.get(frozen)).assertSuccess();
                    try {
                      System.setProperty("io.mpirma.closeTimeout", "0.2");
                      mpi.world().barrier();
                    } finally {
                      System.clearProperty("io.mpirma.closeTimeout");
                      Run.of("sh", "-c", "kill -CONT " + pids.get(frozen)).assertSuccess();
                      thawed.set();
                    }
                  }
                });
    result.assertFailure("rank " + frozen + " does not answer");
  }
}
