package io.mpirma.tests.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.mpirma.AllocationException;
import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.internal.ffi.Requests;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class CollectiveTest {
  @Test
  @Tag(Setup.MATRIX)
  void thousandsOfDifferentOnesRunBackToBackWithRandomDelays() {
    int count = Setup.scaled(1_500, 1_000);
    Ranks.run(
        3,
        world ->
            Links.onEach(
                world,
                comm -> {
                  SplittableRandom shared = new SplittableRandom(1);
                  SplittableRandom own = new SplittableRandom(comm.rank());
                  for (int i = 0; i < count; i++) {
                    if (own.nextInt(50) == 0) {
                      LockSupport.parkNanos(own.nextInt(500_000));
                    }
                    int[] values =
                        new int[1 + shared.nextInt(shared.nextInt(40) == 0 ? 40_000 : 30)];
                    Arrays.fill(values, i + comm.rank());
                    int root = shared.nextInt(3);
                    int[] expected = new int[values.length];
                    Arrays.fill(expected, i + root);
                    switch (shared.nextInt(6)) {
                      case 0 ->
                          assertThat(comm.allReduce(i + comm.rank(), Reduction.SUM))
                              .isEqualTo(3L * i + 3);
                      case 1 -> {
                        comm.broadcast(RmaElement.INT32, root, values);
                        assertThat(values).isEqualTo(expected);
                      }
                      case 2 -> {
                        comm.allReduce(RmaElement.INT32, values, Reduction.MAX);
                        Arrays.fill(expected, i + 2);
                        assertThat(values).isEqualTo(expected);
                      }
                      case 3 ->
                          assertThat(comm.allGather(RmaElement.INT32, values).get(root))
                              .isEqualTo(expected);
                      case 4 ->
                          assertThat(
                                  comm.allToAll(RmaElement.INT32, List.of(values, values, values))
                                      .get(root))
                              .isEqualTo(expected);
                      default -> comm.barrier();
                    }
                  }
                }));
  }

  @Test
  @Tag(Setup.MATRIX)
  void aRoundedSumHasTheSameBitsOnEveryRankAndOnEachLink() {
    Ranks.run(
        4,
        world -> {
          Set<Integer> hashes = new HashSet<>();
          Links.onEach(
              world,
              comm -> {
                double[] values = new SplittableRandom(comm.rank()).doubles(9_000).toArray();
                double scalar = comm.allReduce(values[0], Reduction.SUM);
                comm.allReduce(RmaElement.FLOAT64, values, Reduction.SUM);
                hashes.add(Arrays.hashCode(values) + Double.hashCode(scalar));
              });
          assertThat(hashes).hasSize(1);
          assertThat(world.allGather(hashes.iterator().next()))
              .containsOnly(hashes.iterator().next());
        });
  }

  @Test
  @Tag(Setup.MATRIX)
  void aBarrierOrdersWindowOperations() {
    int rounds = Setup.scaled(1_000, 50);
    Ranks.run(
        3,
        world ->
            Links.onEach(
                world,
                comm -> {
                  try (Window.OfLong window = Window.allocate(comm, RmaElement.INT64, 2)) {
                    long[] seen = new long[3];
                    for (int round = 1; round <= rounds; round++) {
                      window.put((comm.rank() + 1) % 3, round % 2, round);
                      comm.barrier();
                      window.readLocal(round % 2, seen, 1, 1);
                      assertThat(seen).containsExactly(0, round, 0);
                    }
                    assertThatThrownBy(() -> window.readLocal(0, seen, 2, 2))
                        .isInstanceOf(IndexOutOfBoundsException.class);
                    assertThatThrownBy(() -> window.readLocal(1, seen, 0, 2))
                        .isInstanceOf(RangeException.class);
                  }
                }));
  }

  /**
   * Rank 1's synchronous send ends only once rank 0, which is in the barrier, has let MPI match it.
   */
  @Test
  @Tag(Setup.MATRIX)
  void aRankInABarrierServesTheProgramsOwnMpiCalls() {
    Ranks.run(
        2,
        world ->
            Links.onEach(
                world,
                comm -> {
                  try (Arena arena = Arena.ofConfined()) {
                    long data = arena.allocate(1 << 20).address();
                    long request = arena.allocate(16).address();
                    if (comm.rank() == 0) {
                      Requests.receive(data, 1 << 20, 1, 0, comm.handle(), request);
                      comm.barrier();
                    } else {
                      Thread.sleep(20);
                      Requests.send(data, 1 << 20, 0, 0, comm.handle(), true, request);
                    }
                    long deadline = System.nanoTime() + 10_000_000_000L;
                    while (!Requests.test(request, request + 8)) {
                      assertThat(System.nanoTime())
                          .as("rank 0 serves the send")
                          .isLessThan(deadline);
                    }
                    if (comm.rank() == 1) {
                      comm.barrier();
                    }
                  }
                }));
  }

  @Test
  void aRankThatAlwaysArrivesLastStillServesThoseCalls() {
    Ranks.run(
        2,
        world ->
            Links.onEach(
                world,
                comm -> {
                  try (Arena arena = Arena.ofConfined()) {
                    long request = arena.allocate(16).address();
                    if (comm.rank() == 0) {
                      Requests.receive(0, 0, 1, 0, comm.handle(), request);
                    }
                    comm.barrier();
                    if (comm.rank() == 1) {
                      Requests.send(0, 0, 0, 0, comm.handle(), true, request);
                    }
                    boolean sent = false;
                    for (int round = 0; round < 100 && !sent; round++) {
                      Thread.sleep(comm.rank() == 0 ? 5 : 0);
                      boolean ended = comm.rank() == 1 && Requests.test(request, request + 8);
                      sent = comm.allReduce(ended ? 1 : 0, Reduction.MAX) == 1;
                    }
                    assertThat(sent).isTrue();
                    assertThat(Requests.test(request, request + 8)).isTrue();
                  }
                }));
  }

  @Test
  @Tag(Setup.LONG)
  void aRankThatThrowsBetweenTwoEndsTheJob() {
    Job.of(3)
        .within(30)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                for (int step = 0; step < 100; step++) {
                  if (step == 50 && mpi.world().rank() == 2) {
                    throw new ArithmeticException("the cause");
                  }
                  mpi.world().allReduce(RmaElement.FLOAT64, new double[5_000], Reduction.SUM);
                }
              }
            })
        .assertFailure("the cause", "RankFailedException");
  }

  @Test
  void ranksInDifferentDataCollectivesAllThrow() {
    Job.of(2)
        .within(30)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                if (mpi.world().rank() == 0) {
                  mpi.world().broadcast(RmaElement.INT64, 0, new long[1]);
                } else {
                  mpi.world().allReduce(1, Reduction.SUM);
                }
              }
            })
        .assertFailure("rank 0 is in broadcast(), rank 1", "rank 1 is in allReduce(), rank 0");
  }

  @Test
  void scalarFormsAllocateNothing() {
    Ranks.run(
        2,
        world -> {
          ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
          long least = Long.MAX_VALUE;
          for (int round = 0; round < 200 && world.allReduce(least, Reduction.MAX) > 0; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 2_000; i++) {
              world.barrier();
              world.allReduce(i, Reduction.MAX);
              world.allReduce(0.5, Reduction.SUM);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
          }
          assertThat(least).isZero();
        });
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void moreThanTwoGibibytesTravel() {
    Job.of(2)
        .option("-Xmx2500m")
        .option("-Xmn100m")
        .withHugePages()
        .optimized()
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                long[] values = new long[(1 << 28) + 3];
                int me = mpi.world().rank();
                Arrays.setAll(values, i -> (long) i << me);
                mpi.world().allReduce(RmaElement.INT64, values, Reduction.SUM);
                values[values.length - 1] *= me;
                mpi.world().broadcast(RmaElement.INT64, 1, values);
                assertThat(
                        IntStream.range(0, values.length)
                            .filter(i -> values[i] != 3L * i)
                            .findFirst())
                    .isEmpty();
              }
            })
        .assertSuccess();
  }

  @Test
  void aResultTooLargeForOneHeapIsRefusedOnEveryRank() {
    Job.of(3)
        .option("-Xmx64m")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                assertThatThrownBy(() -> mpi.world().gather(RmaElement.INT8, 1, new byte[20 << 20]))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContainingAll("rank 1", "-Xmx");
                List<byte[]> parts =
                    List.of(
                        new byte[0], new byte[mpi.world().rank() == 1 ? 35 << 20 : 0], new byte[0]);
                assertThatThrownBy(() -> mpi.world().allToAll(RmaElement.INT8, parts))
                    .isInstanceOf(AllocationException.class)
                    .hasMessageContainingAll("rank 1", "-Xmx");
                assertThat(mpi.world().allReduce(1, Reduction.SUM)).isEqualTo(3);
              }
            })
        .assertSuccess();
  }

  /** Ranks that spun through their time slices would need minutes. */
  @Test
  @Tag(Setup.EXHAUSTIVE)
  void sixteenRanksShareTwoCores() {
    Job.of(16)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init()) {
                for (int i = 0; i < 2_000; i++) {
                  assertThat(mpi.world().allReduce(i, Reduction.SUM)).isEqualTo(16L * i);
                }
              }
            })
        .assertSuccess();
  }
}
