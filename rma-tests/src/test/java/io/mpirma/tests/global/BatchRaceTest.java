package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.util.BitSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.Tag;

/** A call that another thread makes as a batch opens is refused or applied. */
@Tag(Setup.MATRIX)
@Tag(Setup.LONG)
class BatchRaceTest {
  /** Returns how many of all ranks' calls were not refused. */
  private static long race(Communicator world, LongConsumer call, Runnable batch) throws Exception {
    AtomicBoolean stop = new AtomicBoolean();
    AtomicLong accepted = new AtomicLong();
    Threads caller =
        Threads.start(
            Thread.ofPlatform(),
            1,
            _ -> {
              while (!stop.get()) {
                try {
                  call.accept(accepted.get());
                  accepted.incrementAndGet();
                } catch (IllegalStateException _) {
                  LockSupport.parkNanos(10_000);
                }
              }
            });
    for (int round = 0; round < ROUNDS; round++) {
      batch.run();
      LockSupport.parkNanos(200_000);
    }
    stop.set(true);
    caller.join();
    return world.allReduce(accepted.get(), Reduction.SUM);
  }

  private static final int ROUNDS = Setup.scaled(100, 10);

  @OnEachGlobalPath
  void noAtomicIsLost(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalArray.OfLong table = GlobalArray.ofLong(world, 1)) {
            Runnable batch =
                () -> {
                  try (GlobalArray.OfLong.Batch adds = table.batch(Reduction.SUM)) {
                    for (int i = 0; i < 50_000; i++) {
                      adds.update(0, 1);
                    }
                  }
                };
            long accepted = race(world, _ -> table.fetchAdd(0, 1), batch);
            assertThat(accepted).isPositive();
            assertThat(table.get(0)).isEqualTo(accepted + 2L * ROUNDS * 50_000);
          }
        });
  }

  @OnEachGlobalPath
  void noKeyIsStoredTwice(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          try (GlobalLongMap map = GlobalLongMap.create(world, 1 << 20)) {
            AtomicLong newest = new AtomicLong();
            Runnable batch =
                () -> {
                  try (GlobalLongMap.Batch adds = map.batch()) {
                    for (int i = 0; i < 40_000; i++) {
                      adds.addTo((newest.get() + i % 3) % (1 << 20), 1);
                    }
                  }
                };
            LongConsumer insert =
                key -> {
                  newest.set(key);
                  map.addTo(key % (1 << 20), 1);
                };
            long accepted = race(world, insert, batch);
            BitSet keys = new BitSet();
            AtomicLong sum = new AtomicLong();
            map.forEachLocal(
                (key, value) -> {
                  assertThat(keys.get((int) key)).isFalse();
                  keys.set((int) key);
                  sum.addAndGet(value);
                });
            assertThat(world.allReduce(sum.get(), Reduction.SUM))
                .isEqualTo(accepted + 2L * ROUNDS * 40_000);
          }
        });
  }
}
