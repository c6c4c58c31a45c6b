package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.RankException;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Message;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class RingTest {
  static byte[] bytes(int... values) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      bytes[i] = (byte) values[i];
    }
    return bytes;
  }

  @Test
  void badLanesFailOnEveryRankWithTheCause() {
    Ranks.run(
        2,
        world -> {
          Lane good = new Lane(0, 1, 2, 8);
          int most = Integer.MAX_VALUE;
          Map.of(
                  "listed twice", List.of(good, new Lane(0, 1, 3, 8)),
                  "rank outside 0 to 1", List.of(new Lane(0, 2, 1, 1)),
                  "source=-1", List.of(new Lane(-1, 0, 1, 1)),
                  "depth=0", List.of(new Lane(0, 1, 0, 1)),
                  "capacity=0", List.of(new Lane(0, 1, 1, 0)),
                  "rank 1 asks for 2.0 EiB", List.of(new Lane(0, 1, most, 1 << 30)),
                  "rank 1's lanes differ", List.of(new Lane(0, 1, 2 + world.rank(), 8)))
              .entrySet()
              .stream()
              .sorted(Map.Entry.comparingByKey())
              .forEach(
                  bad ->
                      assertThatThrownBy(() -> Ring.safe(world, bad.getValue()))
                          .isInstanceOf(AllocationException.class)
                          .hasMessageContaining(bad.getKey()));
          assertThatThrownBy(
                  () ->
                      (world.rank() == 0
                              ? Ring.safe(world, List.of(good))
                              : Ring.raw(world, List.of(good)))
                          .close())
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining("rank 1 asks for a raw ring");
          try (Ring ring = Ring.safe(world, List.of(good))) {
            assertThat(ring.toString()).contains(Setup.isNetwork() ? "MPI calls" : "direct");
          }
        });
  }

  @OnEachPath
  void everyFormSendsItsBytesAndARefusalSendsNothing(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 8, 3)));
          try (ring;
              Arena arena = Arena.ofConfined()) {
            if (world.rank() == 0) {
              assertThat(List.of(ring.isSafe(), ring.depth(1), ring.capacity(1)))
                  .isEqualTo(List.of(true, 8, 3));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> ring.send(1, new byte[4]))
                  .withMessage("send of 4 bytes exceeds the capacity 3 of the lane to rank 1");
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> ring.trySend(1, arena.allocate(4)));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> ring.send(0, bytes()))
                  .withMessageContaining("lane from rank 0 to rank 0");
              assertThatThrownBy(() -> ring.send(2, bytes())).isInstanceOf(RankException.class);
              assertThatIndexOutOfBoundsException().isThrownBy(() -> ring.send(1, bytes(1), 1, 1));

              assertThat(ring.send(1, bytes(1, 2, 3))).isEqualTo(1);
              assertThat(ring.send(1, bytes(4, 5, 6, 7), 1, 2)).isEqualTo(2);
              assertThat(ring.send(1, arena.allocate(2).fill((byte) 8))).isEqualTo(3);
              assertThat(ring.trySend(1, bytes())).isEqualTo(4);
              assertThat(ring.trySend(1, MemorySegment.NULL)).isEqualTo(5);
            }
            world.barrier();
            if (world.rank() == 1) {
              assertThat(ring.poll())
                  .containsExactly(
                      new Message(0, 1, bytes(1, 2, 3)),
                      new Message(0, 2, bytes(5, 6)),
                      new Message(0, 3, bytes(8, 8)),
                      new Message(0, 4, bytes()),
                      new Message(0, 5, bytes()));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> ring.ack(0, 6))
                  .withMessageContaining("only 5 have been received");
            }
            assertThat(ring.poll()).isEmpty();
          }
          ring.close();
          assertThatIllegalStateException().isThrownBy(ring::poll);
          assertThatIllegalStateException().isThrownBy(() -> ring.send(1, bytes()));
          assertThatIllegalStateException().isThrownBy(() -> ring.ack(0, 1));
        });
  }

  @Test
  void severalLanesIntoOneRankArePolledByOriginAndThenSequence() {
    Ranks.run(
        4,
        world -> {
          List<Lane> lanes =
              new ArrayList<>(
                  List.of(
                      new Lane(0, 2, 2, 1),
                      new Lane(1, 2, 3, 100),
                      new Lane(2, 2, 5, 33),
                      new Lane(2, 0, 1, 9)));
          Collections.shuffle(lanes, new Random(world.rank()));
          try (Ring ring = Ring.safe(world, lanes)) {
            if (world.rank() < 3) {
              ring.send(2, bytes(10 * world.rank() + 1));
              ring.send(2, bytes(10 * world.rank() + 2));
            }
            world.barrier();
            assertThat(ring.poll())
                .map(
                    message ->
                        1000 * message.origin()
                            + 100 * (int) message.sequence()
                            + message.data()[0])
                .isEqualTo(
                    world.rank() == 2 ? List.of(101, 202, 1111, 1212, 2121, 2222) : List.of());
          }
        });
  }

  @Test
  void aHandlerThatThrowsLosesNoLaterMessage() {
    Ranks.run(
        1,
        world -> {
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 2, 1)))) {
            ring.send(0, bytes(1));
            ring.send(0, bytes(2));
            assertThatThrownBy(() -> ring.poll((_, _, _, _) -> Integer.parseInt("")))
                .isInstanceOf(NumberFormatException.class);
            assertThat(ring.poll()).containsExactly(new Message(0, 2, bytes(2)));
          }
        });
  }

  @OnEachPath
  void sendPollAndAckAllocateNothing(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 2, 64)))) {
            byte[] payload = new byte[64];
            Ring.Handler handler = (origin, sequence, _, _) -> ring.ack(origin, sequence);
            Runnable work =
                () -> {
                  for (int i = 0; i < Setup.scaled(2_000, 200); i++) {
                    ring.send(0, payload);
                    ring.poll(handler);
                  }
                };
            assertThat(Threads.leastAllocation(work)).isZero();
          }
        });
  }
}
