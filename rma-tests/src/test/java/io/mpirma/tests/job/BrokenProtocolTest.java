package io.mpirma.tests.job;

import static io.mpirma.RmaElement.INT64;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RankFailedException;
import io.mpirma.Reduction;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.Box;
import io.mpirma.global.GlobalGrid;
import io.mpirma.global.GlobalLock;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.io.Serializable;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** An error that a program catches in the middle of a call gives right results, or an exception. */
@Execution(ExecutionMode.CONCURRENT)
class BrokenProtocolTest {
  private static final int ROUNDS = 20;
  private static final String ENDED = "ended rightly";

  @SuppressWarnings("UnusedVariable") // It only fills the heap.
  private static Object ballast;

  /** What both ranks do. {@code call} makes a call of the library, on rank 1 short of stack. */
  private interface Work extends Serializable {
    void run(Communicator world, Consumer<Runnable> call) throws Exception;
  }

  /** Tries at every depth, from the end of the stack upwards, until the call returns. */
  @SuppressWarnings("InfiniteRecursion") // It ends at the end of the stack.
  private static void shortOfStack(Runnable call) {
    try {
      shortOfStack(call);
    } catch (StackOverflowError _) {
      call.run();
    }
  }

  private static void check(Job job, Work work) {
    Run.Result result =
        job.option("-Xss256k")
            .option("-XX:MaxJavaStackTraceDepth=30")
            .within(40)
            .run(
                () -> {
                  int[] calls = {0};
                  try (Mpi mpi = Mpi.init()) {
                    Communicator world = mpi.world();
                    try {
                      work.run(
                          world,
                          call -> {
                            if (world.rank() == 1 && calls[0]++ > 0) { // The first links its code.
                              shortOfStack(call);
                            } else {
                              call.run();
                            }
                          });
                      world.barrier();
                    } catch (RankFailedException e) {
                      assertThat(e.rank()).isOne();
                    }
                    IO.println(ENDED);
                  }
                });
    assertThat(result.out().lines().filter(ENDED::equals)).as("%s", result).hasSize(2);
  }

  @Test
  @Tag(Setup.LONG)
  void aFullHeapInACollectiveGivesNoWrongSum() {
    check(
        Job.of(2).option("-Xmx24m"),
        (world, _) -> {
          for (long round = 0, sum; round < ROUNDS; round++) {
            // Rank 1 must be waiting for more than a second, when it first allocates.
            if (round == 10 && world.rank() == 0) {
              Thread.sleep(2_500);
            }
            for (int size = 1 << 20; round == 10 && world.rank() == 1 && size > 0; ) {
              try {
                ballast = new Object[] {ballast, new byte[size]};
              } catch (OutOfMemoryError _) {
                size /= 4;
              }
            }
            try {
              sum = world.allReduce(round, Reduction.SUM);
            } catch (OutOfMemoryError _) {
              ballast = null;
              sum = world.allReduce(round, Reduction.SUM);
            }
            ballast = null;
            assertThat(sum).isEqualTo(2 * round);
          }
        });
  }

  @Test
  void aCollectiveGivesNoWrongSum() {
    check(
        Job.of(2),
        (world, call) -> {
          long[] sum = {0};
          for (long round = 0; round < ROUNDS; round++) {
            long own = round;
            call.accept(() -> sum[0] = world.allReduce(own, Reduction.SUM));
            assertThat(sum[0]).isEqualTo(2 * round);
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void anAccumulateLeavesNoBlockLocked() {
    check(
        Job.of(2).optimized(),
        (world, call) -> {
          try (var grid = GlobalGrid.builder(INT64, 8).build(world)) {
            Box box = grid.box(0);
            long[] ones = {1, 1, 1, 1};
            for (int round = 0; round < ROUNDS; round++) {
              call.accept(() -> grid.accumulate(box, ones));
              world.barrier();
            }
            long[] sums = new long[4];
            grid.get(box, sums);
            assertThat(sums).containsOnly(2 * ROUNDS);
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void ghostsAreOfTheSameStep() {
    check(
        Job.of(2),
        (world, call) -> {
          try (var grid = GlobalGrid.builder(INT64, 2).ghosts(1).build(world)) {
            for (long round = 0; round < ROUNDS; round++) {
              grid.local().setAtIndex(JAVA_LONG, 1, round);
              call.accept(grid::updateGhosts);
              assertThat(grid.local().getAtIndex(JAVA_LONG, grid.localIndex(1 - world.rank())))
                  .isEqualTo(round);
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aMapAndALockStayFreeForThePeers() {
    check(
        Job.of(2).property("io.mpirma.direct", false),
        (world, call) -> {
          try (GlobalLongMap map = GlobalLongMap.create(world, ROUNDS);
              GlobalLock lock = GlobalLock.create(world)) {
            for (long round = 0; round < ROUNDS; round++) {
              long key = round;
              call.accept(() -> map.putIfAbsent(key, key));
              call.accept(lock::lock);
              call.accept(lock::unlock);
              assertThat(map.get(key)).hasValue(key);
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aRingDeliversEachMessageOnce() {
    check(
        Job.of(2),
        (world, call) -> {
          int peer = 1 - world.rank();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 4, 8), new Lane(1, 0, 4, 8)))) {
            for (int round = 0; round < ROUNDS; round++) {
              byte[] message = {(byte) round};
              call.accept(() -> ring.send(peer, message));
              assertThat(ring.take().orElseThrow().data()).isEqualTo(message);
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void anEngineDeliversEachMessageOnce() {
    check(
        Job.of(2),
        (world, call) -> {
          int peer = 1 - world.rank();
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int round = 0; round < ROUNDS; round++) {
              byte[] message = {(byte) round};
              call.accept(
                  () -> {
                    var _ = engine.send(peer, 0, message);
                  });
              assertThat(engine.receive(peer, 0).join().data()).isEqualTo(message);
            }
          } catch (CompletionException e) {
            throw (RuntimeException) e.getCause();
          }
        });
  }
}
