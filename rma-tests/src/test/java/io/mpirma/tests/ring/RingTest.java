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
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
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

  @OnEachPath
  void aSafeMessageSentBeforeABarrierOrACloseCanBePolledAfterIt(Access access) {
    Ranks.run(
        3,
        world -> {
          access.select();
          int most = 2_000_000;
          List<Lane> lanes =
              IntStream.range(0, 3).mapToObj(it -> new Lane(it, (it + 1) % 3, 2, most)).toList();
          try (Ring ring = Ring.safe(world, lanes)) {
            for (int round = 0; round < 30; round++) {
              byte[] payload = new byte[round % 5 == 0 ? most : round];
              new Random(round).nextBytes(payload);
              Runnable collective = round < 15 ? world::barrier : world.duplicate()::close;
              ring.send((world.rank() + 1) % 3, payload);
              collective.run();
              List<Message> came = ring.poll();
              assertThat(came)
                  .containsExactly(new Message((world.rank() + 2) % 3, round + 1, payload));
              ring.ack(came.getFirst().origin(), round + 1);
              world.barrier();
            }
          }
        });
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
                  "but rank 0 for a safe ring with 1 lane(s)",
                      List.of(new Lane(0, 1, 2 + world.rank(), 8)))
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
            assertThat(ring.toString()).contains(Setup.isNetwork() ? "MPI calls" : ", direct");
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
              assertThat(ring.trySend(1, bytes(1, 9), 1, 1)).isEqualTo(6);
              assertThat(ring.send(1, bytes(1, 10), 1, 1, Duration.ZERO)).isEqualTo(7);
              assertThat(ring.send(1, MemorySegment.ofArray(bytes(11)), Duration.ofDays(1)))
                  .isEqualTo(8);
            }
            world.barrier();
            if (world.rank() == 1) {
              assertThat(ring.poll())
                  .containsExactly(
                      new Message(0, 1, bytes(1, 2, 3)),
                      new Message(0, 2, bytes(5, 6)),
                      new Message(0, 3, bytes(8, 8)),
                      new Message(0, 4, bytes()),
                      new Message(0, 5, bytes()),
                      new Message(0, 6, bytes(9)),
                      new Message(0, 7, bytes(10)),
                      new Message(0, 8, bytes(11)));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> ring.ack(0, 9))
                  .withMessageContaining("only 8 have been received");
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
  void aHandlerMayCloseTheRingOrWaitForAThreadThatDoes(Access access) {
    Ranks.run(
        2,
        world -> {
          access.select();
          List<Lane> lanes =
              IntStream.range(0, 4).mapToObj(i -> new Lane(i / 2, i % 2, 2, 1 << 20)).toList();
          for (Executor closer : List.<Executor>of(Runnable::run, Thread.ofPlatform()::start)) {
            Ring ring = Ring.safe(world, lanes);
            ring.discard();
            List.of(0, 0, 1, 1).forEach(rank -> ring.send(rank, bytes(1)));
            world.barrier();
            assertThat(
                    ring.poll(
                        (_, _, _, _) -> CompletableFuture.runAsync(ring::close, closer).join()))
                .isOne();
            assertThatIllegalStateException().isThrownBy(ring::poll);
          }
        });
  }

  /** The poll is one long copy, so that the close meets it under way. */
  @OnEachPath
  void closeLetsNoRunningPollReachFreedMemory(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          byte[] payload = new byte[Setup.scaled(80 << 20, 1 << 20)];
          Arrays.fill(payload, (byte) 7);
          for (int round = 0; round < 5; round++) {
            FutureTask<List<Message>> poll;
            try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 1, payload.length)))) {
              ring.discard();
              ring.send(0, payload);
              poll = new FutureTask<>(ring::poll);
              Thread.ofPlatform().start(poll);
              Thread.sleep(3L * round);
            }
            try {
              assertThat(poll.get()).isSubsetOf(new Message(0, 1, payload));
            } catch (ExecutionException e) {
              assertThat(e)
                  .cause()
                  .isInstanceOf(IllegalStateException.class)
                  .hasMessage("poll on a closed ring");
            }
          }
        });
  }

  @OnEachPath
  void lengthsAroundALineAndAPieceArriveWhole(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          for (int capacity : List.of(4095, 4096, 8193)) {
            List<Lane> lanes = List.of(new Lane(0, 0, 2, capacity));
            try (Ring safe = Ring.safe(world, lanes);
                Ring raw = Ring.raw(world, lanes)) {
              for (int length :
                  List.of(31, 32, 33, 95, 96, 97, 4095, 4096, 4097, 8191, 8192, 8193)) {
                assertArrivesWhole(safe, Math.min(length, capacity));
                assertArrivesWhole(raw, Math.min(length, capacity));
              }
            }
          }
        });
  }

  /** From a range of an array and from a segment, to each kind of poll. */
  private static void assertArrivesWhole(Ring ring, int length) {
    byte[] array = new byte[3 + length];
    new Random(length).nextBytes(array);
    byte[] payload = Arrays.copyOfRange(array, 3, array.length);
    for (boolean byHandler : List.of(false, true)) {
      long first = ring.send(0, array, 3, length);
      ring.send(0, MemorySegment.ofArray(array).asSlice(3));
      List<Message> messages = new ArrayList<>();
      if (byHandler) {
        ring.poll(
            (origin, sequence, data, size) ->
                messages.add(new Message(origin, sequence, Arrays.copyOf(data, size))));
      } else {
        messages.addAll(ring.poll());
      }
      assertThat(messages)
          .containsExactly(new Message(0, first, payload), new Message(0, first + 1, payload));
      ring.ack(0, first + 1);
    }
  }

  @OnEachPath
  void aHandlerMaySendAndItsOwnPollSkipsTheLane(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, 1, 1)))) {
            ring.send(0, bytes(1));
            ring.poll(
                (origin, sequence, data, _) -> {
                  ring.ack(origin, sequence);
                  ring.send(0, bytes(2));
                  assertThat(ring.poll()).isEmpty();
                  assertThat(data).containsExactly(1);
                });
            assertThat(ring.poll()).containsExactly(new Message(0, 2, bytes(2)));
          }
        });
  }

  @Test
  void anAckOnARawRingDoesNothingWhateverItNames() {
    Ranks.run(
        1,
        world -> {
          try (Ring ring = Ring.raw(world, List.of(new Lane(0, 0, 1, 1)))) {
            ring.send(0, bytes(1));
            ring.ack(0, 9);
            assertThat(ring.poll()).containsExactly(new Message(0, 1, bytes(1)));
          }
        });
  }

  /** Each send is a long copy, so that the close meets one under way. */
  @OnEachPath
  void closeLetsNoRunningSendReachFreedMemory(Access access) {
    Ranks.run(
        1,
        world -> {
          access.select();
          byte[] payload = new byte[Setup.scaled(40 << 20, 1 << 20)];
          for (int round = 0; round < 5; round++) {
            Ring ring = Ring.raw(world, List.of(new Lane(0, 0, 1, payload.length)));
            CountDownLatch sending = new CountDownLatch(6);
            Threads senders =
                Threads.start(
                    Thread.ofPlatform(),
                    3,
                    _ ->
                        assertThatIllegalStateException()
                            .isThrownBy(
                                () -> {
                                  while (ring.send(0, payload) > 0) {
                                    sending.countDown();
                                  }
                                })
                            .withMessageContaining("closed"));
            try (ring) {
              sending.await();
            }
            senders.join();
          }
        });
  }
}
