package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLock;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.tests.collective.SerialReduction;
import io.mpirma.tests.rig.Job;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class BatchTest {
  /** Rank 0 makes them all. Rank 1 sleeps outside the library, and rank 2 waits inside it. */
  @Test
  @Tag(Setup.MATRIX)
  void ownersTakeUpdatesWhateverTheyAreDoing() {
    String sent = Scratch.FOLDER.resolve("sent").toString();
    Ranks.run(
        3,
        world -> {
          try (GlobalArray.OfLong table = GlobalArray.ofLong(world, 3)) {
            Path file = Path.of(sent);
            try (GlobalArray.OfLong.Batch batch = table.batch(Reduction.SUM)) {
              for (int i = 0; world.rank() == 0 && i < 400_000; i++) {
                batch.update(1 + i % 2, 1);
              }
              if (world.rank() == 0) {
                Files.createFile(file);
              }
              while (world.rank() == 1 && !Files.deleteIfExists(file)) {
                Thread.sleep(5);
              }
              world.barrier();
            }
            assertThat(new long[] {table.get(0), table.get(1), table.get(2)})
                .containsExactly(0, 200_000, 200_000);
          }
        });
  }

  @Test
  @Tag(Setup.MATRIX)
  void twoBatchesAreOpenAtOnceAndAllRanksUpdateOneOwner() {
    Ranks.run(
        4,
        world -> {
          try (GlobalArray.OfLong sums = GlobalArray.ofLong(world, 1_000);
              GlobalArray.OfDouble least = GlobalArray.ofDouble(world, 10)) {
            for (int round = 1; round <= 3; round++) {
              try (GlobalArray.OfLong.Batch adds = sums.batch(Reduction.SUM);
                  GlobalArray.OfDouble.Batch offers = least.batch(Reduction.MIN)) {
                for (int i = 0; i < 50_000 * world.rank(); i++) {
                  adds.update(i % 100, 1);
                  offers.update(i % 10, -i - round);
                }
              }
              assertThat(sums.get(99)).isEqualTo(3_000L * round);
              assertThat(least.get(9)).isEqualTo(-149_999.0 - round);
            }
          }
        });
  }

  @Test
  void everyReductionMatchesSerialJava() {
    Ranks.run(
        2,
        world -> {
          for (Reduction reduction : Reduction.values()) {
            try (GlobalArray.OfLong array = GlobalArray.ofLong(world, 50)) {
              long[] model = new SplittableRandom(9).longs(50).toArray();
              array.put(0, model);
              try (GlobalArray.OfLong.Batch batch = array.batch(reduction)) {
                SplittableRandom random = new SplittableRandom(1);
                for (int i = 0; i < 150; i++) {
                  int index = random.nextInt(50);
                  long value = random.nextLong();
                  model[index] =
                      SerialReduction.apply(RmaElement.INT64, reduction, model[index], value);
                  if (i % 2 == world.rank()) {
                    batch.update(index, value);
                  }
                }
              }
              long[] all = new long[50];
              array.get(0, all);
              assertThat(all).as("%s", reduction).isEqualTo(model);
            }
          }
        });
  }

  @Test
  void misuseIsRefusedAtTheCall() {
    Ranks.run(
        2,
        world -> {
          GlobalArray.OfLong array = GlobalArray.ofLong(world, 4);
          GlobalArray.OfLong.Batch batch = array.batch(Reduction.SUM);
          assertThatThrownBy(() -> batch.update(4, 1)).isInstanceOf(RangeException.class);
          assertThatThrownBy(() -> Threads.run(1, _ -> batch.update(0, 1)))
              .hasCauseInstanceOf(WrongThreadException.class);
          List<Runnable> others =
              List.of(
                  () -> array.get(0),
                  () -> array.put(0, new long[1]),
                  () -> array.fetchAdd(0, 1),
                  () -> array.batch(Reduction.SUM),
                  () -> array.gather(new long[0], new long[0]));
          others.forEach(
              call ->
                  assertThatIllegalStateException()
                      .isThrownBy(call::run)
                      .withMessageContaining("batch is open"));
          batch.update(0, 1);
          batch.close();
          batch.close();
          assertThatIllegalStateException().isThrownBy(() -> batch.update(0, 1));
          assertThat(array.get(0)).isEqualTo(2);

          GlobalArray.OfLong.Batch forgotten = array.batch(Reduction.SUM);
          forgotten.update(3, 1);
          array.close();
          assertThatIllegalStateException().isThrownBy(() -> forgotten.update(0, 1));
        });
  }

  @Test
  void updatesAllocateNothingAndMemoryStaysLevel() {
    Ranks.run(
        2,
        world -> {
          try (GlobalArray.OfLong array = GlobalArray.ofLong(world, 1 << 10);
              GlobalArray.OfLong.Batch batch = array.batch(Reduction.XOR)) {
            Runnable updates =
                () -> {
                  for (int i = 0; i < 200_000; i++) {
                    batch.update(i & 1023, i);
                  }
                };
            assertThat(Threads.leastAllocation(updates)).isZero();
            long before = residentKibibytes();
            for (int i = 0; i < 200; i++) { // 320 MiB for the peer.
              updates.run();
            }
            assertThat(residentKibibytes() - before).isLessThan(64 * 1024);
          }
        });
  }

  private static long residentKibibytes() throws IOException {
    return Long.parseLong(
        Files.readString(Path.of("/proc/self/status"))
            .replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
  }

  /**
   * Rank 1 throws in a batch and with the lock, while one peer updates for ever and one waits for
   * the lock.
   */
  @Test
  @Tag(Setup.MATRIX)
  @SuppressWarnings("LockNotBeforeTry") // It is never unlocked.
  void aRankThatThrowsInsideABatchAndWithTheLockEndsTheJob() {
    Job.of(3)
        .within(30)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  GlobalLock lock = GlobalLock.create(mpi.world());
                  GlobalLongMap map = GlobalLongMap.create(mpi.world(), 100);
                  GlobalLongMap.Batch batch = map.batch()) {
                int me = mpi.world().rank();
                if (me == 1) {
                  lock.lock();
                }
                mpi.world().barrier();
                if (me == 1) {
                  throw new ArithmeticException("the cause");
                } else if (me == 2) {
                  lock.lock();
                }
                for (long i = 0; ; i++) {
                  batch.addTo(i % 100, 1);
                }
              }
            })
        .assertFailure("ArithmeticException: the cause");
  }

  @Test
  void ranksThatOpenBatchesOnDifferentArraysAreTold() {
    Job.of(2)
        .within(30)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  GlobalArray.OfLong one = GlobalArray.ofLong(mpi.world(), 1);
                  GlobalArray.OfLong two = GlobalArray.ofLong(mpi.world(), 2)) {
                (mpi.world().rank() == 0 ? one : two).batch(Reduction.SUM).close();
              }
            })
        .assertFailure("rank 1 is in batch() of GlobalArray[INT64 x 2]");
  }

  @Test
  void manySmallBatchesLoseNoBucket() {
    Ranks.run(
        3,
        world -> {
          try (GlobalArray.OfLong array = GlobalArray.ofLong(world, 3)) {
            for (int round = 0; round < 150; round++) {
              try (var batch = array.batch(Reduction.SUM)) {
                batch.update(round % 3, 1);
              }
            }
            assertThat(array.get(world.rank())).isEqualTo(150);
          }
        });
  }
}
