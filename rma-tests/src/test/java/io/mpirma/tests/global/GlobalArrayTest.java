package io.mpirma.tests.global;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.AllocationException;
import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.Reduction;
import io.mpirma.RmaException;
import io.mpirma.examples.doctor.AtomicsRace;
import io.mpirma.global.GlobalArray;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeoutException;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.opentest4j.TestAbortedException;

class GlobalArrayTest {
  private static final Duration LONG = Duration.ofSeconds(30);

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void everyPairOfAtomicsIsAtomic(Access access) {
    int times = Setup.scaled(access == Access.CALLS ? 1_000 : 10_000, 60);
    Ranks.run(
        2,
        world -> {
          access.select();
          assertThat(AtomicsRace.failures(world, times)).isEmpty();
        });
  }

  @Test
  void theRaceFindsAnOperationThatIsNotAtomic() {
    Ranks.run(
        2,
        world -> {
          try (GlobalArray.OfLong array = GlobalArray.ofLong(world, 1)) {
            AtomicsRace.Operation getThenPut =
                (index, _, operand) -> {
                  long previous = array.get(index);
                  world.barrier();
                  array.put(index, previous + operand);
                  return previous;
                };
            List<AtomicsRace.Atomic> atomics =
                List.of(
                    new AtomicsRace.Atomic(
                        "add", getThenPut, (previous, _, operand) -> previous + operand));
            assertThat(AtomicsRace.race(world, 3, atomics, array::get, SplittableRandom::nextLong))
                .containsExactly("add beside add");
          }
        });
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void compareAndSwapWorksOnOscRdma() {
    assumeTrue(Setup.NAME.matches("default|openmpi5"), "needs Open MPI");
    Job.of(2)
        .property("io.mpirma.direct", false)
        .environment("OMPI_MCA_osc", "rdma")
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  GlobalArray.OfLong array = GlobalArray.ofLong(mpi.world(), 1)) {
                assertThat(array.toString()).contains("MPI calls (osc rdma)");
                assertThat(AtomicsRace.failures(mpi.world(), 300)).isEmpty();
              }
            })
        .assertSuccess();
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void threadsOfAllRanksLoseNoUpdate(Access access) {
    int times = Setup.scaled(500, 10);
    Ranks.run(
        4,
        world -> {
          access.select();
          try (GlobalArray.OfDouble array = GlobalArray.ofDouble(world, 2)) {
            Threads.run(
                2,
                _ -> {
                  for (int i = 0; i < times; i++) {
                    double before = array.fetchAdd(0, 1);
                    array.fetchReduce(1, before, Reduction.MAX);
                    for (double seen = before + 1, expected = -1;
                        seen != expected;
                        seen = array.compareAndSwap(0, expected, expected + 1)) {
                      expected = seen;
                    }
                  }
                });
            world.barrier();
            assertThat(array.get(0)).isEqualTo(16.0 * times);
            assertThat(array.get(1)).isBetween(16.0 * times - 16, 16.0 * times - 2);
          }
        });
  }

  @Test
  void blocksAreEvenAndCoverEveryIndex() {
    Ranks.run(
        3,
        world -> {
          for (long length : new long[] {0, 1, 2, 3, 4, 5, 100, 1_001}) {
            try (GlobalArray.OfLong array = GlobalArray.ofLong(world, length)) {
              long next = 0;
              for (int rank = 0; rank < 3; rank++) {
                assertThat(array.start(rank)).isEqualTo(next);
                assertThat(array.end(rank) - next).isBetween(length / 3, Math.ceilDiv(length, 3));
                for (; next < array.end(rank); next++) {
                  assertThat(array.owner(next)).isEqualTo(rank);
                }
              }
              assertThat(next).isEqualTo(length);
            }
          }
        });
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void indicesAboveTwoToTheThirtyFirstWork() {
    Ranks.run(
        2,
        world -> {
          long length = (1L << 31) + 5;
          GlobalArray.OfLong array;
          try {
            array = GlobalArray.ofLong(world, length);
          } catch (AllocationException e) {
            throw new TestAbortedException("needs 16 GiB: " + e.getMessage());
          }
          try (array) {
            long edge = array.start(1);
            assertThat(
                    new int[] {array.owner(edge - 1), array.owner(edge), array.owner(length - 1)})
                .containsExactly(0, 1, 1);
            array.fetchAdd(length - 1, 3);
            array.put(edge - 1, new long[] {7, 8});
            try (GlobalArray.OfLong.Batch batch = array.batch(Reduction.SUM)) {
              batch.update(length - 2, 5);
            }
            long[] out = new long[5];
            array.gather(new long[] {length - 1, length - 2, edge - 1, edge, 4}, out);
            assertThat(out).containsExactly(6, 10, 7, 8, 0);
          }
        });
  }

  @Test
  @Tag(Setup.MATRIX)
  void awaitSeesAPeersAtomicAndItsEarlierPuts() {
    int rounds = Setup.scaled(1_000, 30);
    Ranks.run(
        3,
        world -> {
          try (GlobalArray.OfLong flags = GlobalArray.ofLong(world, 3);
              GlobalArray.OfDouble data = GlobalArray.ofDouble(world, 3)) {
            for (long round = 1; round <= rounds; round++) {
              long now = round;
              if (world.rank() == 0) {
                data.put(2, (double) round);
                flags.swap(1, round);
                assertThat(flags.await(0, acks -> acks == 2 * now, LONG)).isEqualTo(2 * round);
              } else { // Rank 1 waits on its own element, and rank 2 on another's.
                flags.await(1, flag -> flag == now, LONG);
                assertThat(data.get(2)).isEqualTo((double) round);
                flags.fetchAdd(0, 1);
              }
            }
            assertThat(data.await(2, value -> value > 0, Duration.ZERO)).isEqualTo(rounds);
            assertThatThrownBy(() -> flags.await(2, flag -> flag > 0, Duration.ofMillis(5)))
                .isInstanceOf(RmaException.class)
                .hasCauseInstanceOf(TimeoutException.class);
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> flags.await(2, flag -> flag > 0, LONG))
                .hasCauseInstanceOf(InterruptedException.class);
            assertThat(Thread.interrupted()).isTrue();
          }
        });
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void gatherServesRanksThatAskForManyFewOrNone(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          try (GlobalArray.OfLong array = GlobalArray.ofLong(world, 1_000)) {
            long first = array.start(world.rank());
            array.put(
                first, LongStream.range(first, array.end(world.rank())).map(i -> -i).toArray());
            long[] indices =
                new SplittableRandom(1)
                    .longs(new int[] {120_000, 5, 0}[world.rank()], 0, 1_000)
                    .toArray();
            long[] out = new long[indices.length];
            array.gather(indices, out);
            assertThat(out).isEqualTo(LongStream.of(indices).map(i -> -i).toArray());
          }
        });
  }

  @Test
  void badArgumentsAreRefusedAndWriteNothing() {
    Ranks.run(
        2,
        world -> {
          int me = world.rank();
          assertThatThrownBy(() -> GlobalArray.ofLong(world, 5 + me))
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining("rank 1 asks for a length of 6, but rank 0 for a length of 5");
          assertThatThrownBy(() -> GlobalArray.ofLong(world, -me))
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining("rank 1");
          assertThatThrownBy(() -> GlobalArray.ofLong(world, 1L << 50))
              .isInstanceOf(AllocationException.class);
          GlobalArray.OfDouble array = GlobalArray.ofDouble(world, 4);
          double[] ones = {1, 1, 1};
          for (long index : new long[] {-1, 4, Long.MAX_VALUE, Long.MIN_VALUE}) {
            List<Runnable> calls =
                List.of(
                    () -> array.put(index, 1),
                    () -> array.get(index),
                    () -> array.put(index, ones),
                    () -> array.get(index, ones),
                    () -> array.fetchAdd(index, 1),
                    () -> array.swap(index, 1),
                    () -> array.compareAndSwap(index, 0, 1),
                    () -> array.owner(index),
                    () -> array.await(index, _ -> true, LONG),
                    () -> array.gather(new long[] {0, me * index}, ones));
            calls.forEach(
                call ->
                    assertThatThrownBy(call::run)
                        .isInstanceOf(RangeException.class)
                        .hasMessageContaining("index " + index));
          }
          assertThatThrownBy(() -> array.put(2, ones)).isInstanceOf(RangeException.class);
          assertThatThrownBy(() -> array.start(2)).isInstanceOf(RankException.class);
          assertThatThrownBy(() -> array.gather(new long[3 + me], ones))
              .isInstanceOf(IndexOutOfBoundsException.class)
              .hasMessageContaining("rank 1");
          assertThatIllegalArgumentException()
              .isThrownBy(() -> array.fetchReduce(0, 1, Reduction.OR));
          assertThatIllegalArgumentException()
              .isThrownBy(() -> array.batch(me == 0 ? Reduction.SUM : Reduction.XOR))
              .withMessageContaining("rank 1 asks for XOR");
          assertThatIllegalArgumentException()
              .isThrownBy(() -> array.batch(me == 0 ? Reduction.SUM : Reduction.MIN))
              .withMessageContaining("rank 1 asks for MIN");
          double[] all = new double[4];
          array.get(0, all);
          assertThat(all).containsOnly(0);
          assertThat(ones).containsOnly(1);
          array.close();
          assertThatIllegalStateException()
              .isThrownBy(() -> array.get(0))
              .withMessageContaining("closed GlobalArray[FLOAT64 x 4]");
          assertThatIllegalStateException().isThrownBy(() -> array.batch(Reduction.SUM));
        });
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void unevenBlocksTakePartsOfArraysAndAreSeenInPlace(Access access) {
    Ranks.run(
        4,
        world -> {
          access.select();
          MemorySegment local;
          try (GlobalArray.OfLong array = GlobalArray.ofLong(world, new long[] {0, 3, 0, 2})) {
            assertThat(LongStream.range(0, array.length()).mapToInt(array::owner))
                .containsExactly(1, 1, 1, 3, 3);
            local = array.local();
            if (world.rank() == 0) {
              array.put(1, new long[] {9, 9, 1, 2, 3, 9}, 2, 3);
            } else if (world.rank() == 3) {
              local.setAtIndex(JAVA_LONG, 1, 4);
            }
            world.barrier();
            assertThat(local.toArray(JAVA_LONG))
                .isEqualTo(
                    LongStream.range(array.start(world.rank()), array.end(world.rank())).toArray());
            long[] part = {9, 9, 9, 9, 9};
            assertThatIndexOutOfBoundsException().isThrownBy(() -> array.get(0, part, 1, 5));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> array.put(0, part, 0, -1));
            assertThatThrownBy(() -> array.put(2, part, 0, 4)).isInstanceOf(RangeException.class);
            array.get(2, part, 1, 3);
            assertThat(part).containsExactly(9, 2, 3, 4, 9);
          }
          if (local.byteSize() > 0) {
            assertThatIllegalStateException().isThrownBy(() -> local.get(JAVA_LONG, 0));
          }
        });
  }

  @Test
  void oneRanksBadBlockLengthsAreRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          for (long[] bad : new long[][] {{3}, {4, -1}, {2, 1}, {Long.MAX_VALUE, 1}}) {
            assertThatThrownBy(
                    () -> GlobalArray.ofDouble(world, world.rank() == 1 ? bad : new long[] {1, 2}))
                .isInstanceOf(AllocationException.class)
                .hasMessageContainingAll("rank 1", "block length");
          }
        });
  }
}
