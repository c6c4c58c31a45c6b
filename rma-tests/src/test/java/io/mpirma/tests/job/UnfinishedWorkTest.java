package io.mpirma.tests.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Communicator;
import io.mpirma.RankFailedException;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import io.mpirma.global.GlobalLongMap;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Cause;
import io.mpirma.tests.rig.OnTimeAndLate;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Work that an exception ended never looks finished, though its rank catches it and goes on. */
@Tag(Setup.MATRIX)
class UnfinishedWorkTest {
  private static void assertNamesRank1(Throwable thrown, Communicator world) {
    if (world.rank() == 1) {
      assertThat(thrown).isInstanceOf(ArithmeticException.class);
    } else {
      assertThat(thrown)
          .isInstanceOfSatisfying(RankFailedException.class, it -> assertThat(it.rank()).isOne());
    }
  }

  @OnTimeAndLate
  void thePeersOfABatchAndOfARingAreTold(long late) {
    Ranks.run(
        3,
        world -> {
          List<Long> taken = new ArrayList<>();
          try (GlobalArray.OfLong table = GlobalArray.ofLong(world, 1)) {
            Throwable inBatch =
                catchThrowable(
                    () -> {
                      try (GlobalArray.OfLong.Batch batch = table.batch(Reduction.SUM)) {
                        batch.update(0, 1);
                        Cause.throwOn(1, world);
                        Thread.sleep(late / 2);
                      }
                    });
            assertNamesRank1(inBatch, world);
            assertThat(table.get(0)).isEqualTo(3);
          }
          Throwable inRing =
              catchThrowable(
                  () -> {
                    try (Ring ring =
                        Ring.safe(world, List.of(new Lane(1, 0, 4, 1), new Lane(2, 1, 1, 1)))) {
                      if (world.rank() == 1) {
                        ring.send(0, new byte[1]);
                        ring.send(0, new byte[1]);
                      }
                      Cause.throwOn(1, world);
                      Thread.sleep(late / 2);
                      while (world.rank() == 2) {
                        ring.send(1, new byte[1]);
                      }
                      for (Optional<Message> next = ring.take();
                          next.isPresent();
                          next = ring.take()) {
                        taken.add(next.get().sequence());
                      }
                    }
                  });
          assertNamesRank1(inRing, world);
          assertThat(taken).hasSize(world.rank() == 0 ? 2 : 0);
          world.barrier();
        });
  }

  /** No frame of the program is in a handler as these close, so bytecode could not tell. */
  @Test
  void thePeersOfABatchWhoseBodyThrewAreTold() {
    Ranks.run(
        3,
        world -> {
          try (GlobalArray.OfLong longs = GlobalArray.ofLong(world, 1);
              GlobalArray.OfDouble doubles = GlobalArray.ofDouble(world, 1);
              GlobalLongMap map = GlobalLongMap.create(world, 1)) {
            List<Consumer<Runnable>> batches =
                List.of(
                    rest ->
                        longs.batch(
                            Reduction.SUM,
                            batch -> {
                              batch.update(0, 1);
                              rest.run();
                            }),
                    rest ->
                        doubles.batch(
                            Reduction.SUM,
                            batch -> {
                              batch.update(0, 1);
                              rest.run();
                            }),
                    rest ->
                        map.batch(
                            batch -> {
                              batch.addTo(0, 1);
                              rest.run();
                            }));
            for (Consumer<Runnable> batch : batches) {
              assertNamesRank1(
                  catchThrowable(() -> batch.accept(() -> Cause.throwOn(1, world))), world);
              batch.accept(() -> {});
            }
            assertThat(longs.get(0)).isEqualTo(6);
            assertThat(doubles.get(0)).isEqualTo(6);
            assertThat(map.get(0)).hasValue(6);
          }
        });
  }

  @Test
  void aBatchThatAHandlerOpensAndFinishesIsFinished() {
    Ranks.run(
        2,
        world -> {
          try (GlobalArray.OfLong table = GlobalArray.ofLong(world, 1)) {
            Throwable thrown =
                catchThrowable(
                    () -> {
                      try {
                        Cause.throwOn(1, world);
                      } finally {
                        try (GlobalArray.OfLong.Batch batch = table.batch(Reduction.SUM)) {
                          batch.update(0, 1);
                        }
                      }
                    });
            assertThat(thrown == null).isEqualTo(world.rank() == 0);
            assertThat(table.get(0)).isEqualTo(2);
          }
        });
  }
}
