package io.mpirma.tests.global;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachGlobalPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GlobalMapTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 20, 46})
  void itHoldsItsCapacityOfKeysThatAreEqualInTheirLowBits(int shift) {
    Ranks.run(
        3,
        world -> {
          for (int capacity : new int[] {1, 10, 100_000}) {
            try (GlobalLongMap map = GlobalLongMap.create(world, capacity)) {
              try (GlobalLongMap.Batch batch = map.batch()) {
                for (long i = 0; i < capacity; i++) {
                  batch.addTo(i << shift, i);
                }
              }
              long[] keys = new long[1];
              map.forEachLocal((key, value) -> keys[0] += value == 3 * (key >>> shift) ? 1 : 0);
              assertThat(world.allReduce(keys[0], Reduction.SUM)).isEqualTo(capacity);
            }
          }
        });
  }

  @Test
  @Tag(Setup.MATRIX)
  void aFullMapRefusesNewKeysAndKeepsTheOld() {
    Ranks.run(
        2,
        world -> {
          try (GlobalLongMap map = GlobalLongMap.create(world, 20)) {
            Set<Long> stored = new HashSet<>();
            for (long key = world.rank(); key < 300; key += 2) {
              try {
                map.putIfAbsent(key, -key);
                stored.add(key);
              } catch (IllegalStateException e) {
                assertThat(e).hasMessageContainingAll("full", "capacity above 20");
                assertThat(map.get(key)).isEmpty();
              }
            }
            assertThat(world.allReduce(stored.size(), Reduction.SUM)).isBetween(20L, 40L);
            assertThatIllegalStateException()
                .isThrownBy(
                    () -> {
                      try (GlobalLongMap.Batch batch = map.batch()) {
                        if (world.rank() == 1) {
                          batch.addTo(1_000, 1);
                        }
                        stored.forEach(key -> batch.addTo(key, 5));
                      }
                    })
                .withMessageContaining("capacity above 20");
            stored.forEach(key -> assertThat(map.addTo(key, 1)).isEqualTo(5 - key));
            assertThat(map.get(1_000)).isEmpty();
          }
        });
  }

  @OnEachGlobalPath
  @Tag(Setup.MATRIX)
  void racingThreadsInsertEachKeyOnceAndLoseNoAdd(Access access) {
    int keys = Setup.scaled(1_000, 15);
    Ranks.run(
        4,
        world -> {
          access.select();
          try (GlobalLongMap map = GlobalLongMap.create(world, keys)) {
            AtomicLong wins = new AtomicLong();
            Threads.run(
                2,
                _ -> {
                  for (long key = 0; key < keys; key++) {
                    assertThat(map.get(key).orElse(100))
                        .as("no key is seen without its value")
                        .isGreaterThanOrEqualTo(100);
                    wins.addAndGet(map.putIfAbsent(key, 100) ? 1 : 0);
                    assertThat(map.addTo(key, 1)).isBetween(100L, 107L);
                  }
                });
            assertThat(world.allReduce(wins.get(), Reduction.SUM)).isEqualTo(keys);
            map.forEachLocal((_, value) -> assertThat(value).isEqualTo(108));
          }
        });
  }

  @Test
  void aWrongCapacityAndAClosedMapAreRefused() {
    Ranks.run(
        2,
        world -> {
          assertThatThrownBy(() -> GlobalLongMap.create(world, world.rank()))
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining("rank 1 asks for a capacity of 1");
          GlobalLongMap map = GlobalLongMap.create(world, 0);
          assertThatIllegalStateException()
              .isThrownBy(() -> map.addTo(0, 1))
              .withMessageContaining("full");
          map.close();
          assertThatIllegalStateException()
              .isThrownBy(() -> map.get(0))
              .withMessageContaining("closed");
        });
  }
}
