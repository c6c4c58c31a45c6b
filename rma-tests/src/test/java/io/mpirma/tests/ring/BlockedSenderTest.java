package io.mpirma.tests.ring;

import static io.mpirma.tests.ring.RingTest.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.RmaException;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class BlockedSenderTest {
  /** A lane of one slot from rank 0 to rank 1, which is taken and may stay unread. */
  private static Ring full(Communicator world, Access access) {
    access.select();
    Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 1, 1)));
    if (world.rank() == 0) {
      ring.send(1, bytes(1));
    } else {
      ring.discard();
    }
    world.barrier();
    return ring;
  }

  @OnEachPath
  void timesOutOrIsInterruptedWithNothingSentAndGoesOnAfterTheAck(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Ring ring = full(world, access)) {
            if (world.rank() == 0) {
              assertThat(ring.trySend(1, bytes(2))).isZero();
              Thread.currentThread().interrupt();
              assertThatThrownBy(() -> ring.send(1, bytes(2)))
                  .hasCauseInstanceOf(InterruptedException.class);
              assertThat(Thread.interrupted()).isTrue();
              assertThat(ring.stats().waits()).as("neither of them blocked").isZero();
              assertThatThrownBy(() -> ring.send(1, bytes(3), Duration.ofMillis(20)))
                  .isInstanceOf(RmaException.class)
                  .hasCauseInstanceOf(TimeoutException.class);
              assertThat(ring.stats().waits()).isOne();
              assertThat(ring.stats().waitNanos()).isGreaterThanOrEqualTo(20_000_000);

              Thread sender = Thread.currentThread();
              Threads.start(
                  Thread.ofVirtual(),
                  1,
                  _ -> {
                    Thread.sleep(20);
                    sender.interrupt();
                  });
              assertThatThrownBy(() -> ring.send(1, bytes(4)))
                  .hasCauseInstanceOf(InterruptedException.class);
              assertThat(Thread.interrupted()).isTrue();
              world.barrier();
              assertThat(ring.send(1, bytes(5))).isEqualTo(2);
            } else {
              assertThat(ring.poll()).containsExactly(new Message(0, 1, bytes(1)));
              world.barrier();
              Thread.sleep(20);
              assertThat(ring.poll()).as("a poll frees no slot").isEmpty();
              ring.ack(0, 1);
            }
            world.barrier();
            assertThat(ring.poll())
                .isEqualTo(world.rank() == 1 ? List.of(new Message(0, 2, bytes(5))) : List.of());
          }
        });
  }

  @OnEachPath
  void isReleasedByItsOwnRanksClose(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Ring ring = full(world, access);
              Communicator side = world.duplicate()) {
            if (world.rank() == 0) {
              Threads sender =
                  Threads.start(
                      Thread.ofVirtual(),
                      1,
                      _ -> {
                        try {
                          assertThatIllegalStateException()
                              .isThrownBy(() -> ring.send(1, bytes(2)));
                        } finally {
                          side.barrier();
                        }
                      });
              Thread.sleep(20);
              close(ring);
              sender.join();
            } else {
              side.barrier();
              close(ring);
            }
          }
        });
  }

  private static void close(Ring ring) {
    ring.close();
  }

  @OnEachPath
  void isReleasedByTheReceiversClose(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Ring ring = full(world, access)) {
            if (world.rank() == 0) {
              assertThatIllegalStateException()
                  .isThrownBy(() -> ring.send(1, bytes(2)))
                  .withMessageContaining("that rank closed the ring");
              assertThatIllegalStateException().isThrownBy(() -> ring.trySend(1, bytes(2)));
            }
          }
        });
  }

  /** The two meet in the narrow place about once in 200 rounds, so the matrix has its chances. */
  @OnEachPath
  void isReleasedWhenTwoOfTheReceiversThreadsCloseAtOnce(Access access) {
    Ranks.run(
        2,
        world -> {
          for (int round = 0; round < Setup.scaled(60, 3); round++) {
            try (Ring ring = full(world, access)) {
              if (world.rank() == 0) {
                assertThatIllegalStateException()
                    .isThrownBy(() -> ring.send(1, bytes(2), Duration.ofSeconds(20)));
              } else {
                AtomicInteger ready = new AtomicInteger();
                Threads.run(
                    2,
                    _ -> {
                      ready.incrementAndGet();
                      Waiter.awaitLocally(() -> ready.get() == 2);
                      close(ring);
                    });
              }
            }
          }
        });
  }

  @Test
  void isReleasedWhenTheReceiverLeavesItsRingToTheCloseOfMpi() {
    Ranks.run(
        2,
        _ -> {
          try (Mpi mpi = Mpi.init()) {
            Ring ring = full(mpi.world(), Access.DEFAULT);
            if (mpi.world().rank() == 0) {
              assertThatIllegalStateException()
                  .isThrownBy(() -> ring.send(1, bytes(2), Duration.ofSeconds(5)))
                  .withMessageContaining("closed the ring");
            }
          }
        });
  }
}
