package io.mpirma.tests.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Many self-checking messages of random length. */
@Tag(Setup.MATRIX)
@Tag(Setup.LONG)
@SuppressWarnings("ThreadPriorityCheck") // Four ranks poll on fewer cores.
class SoakTest {
  private static final int CAPACITY = 600;

  /** Length and contents follow from the origin and the sequence. Returns the length. */
  private static int fill(byte[] payload, int origin, long sequence) {
    long seed = (sequence * 4 + origin) * 0x9e3779b97f4a7c15L;
    int length = (int) ((seed >>> 33) % (payload.length + 1));
    for (int i = 0; i < length; i++) {
      payload[i] = (byte) ((seed >>> 56) + i + (i >>> 8) + (i >>> 16)); // Pieces differ.
    }
    return length;
  }

  private static final class Checker implements Ring.Handler {
    private final Ring ring;
    private final byte[] expected;
    private final long[] last = new long[4];
    private long delivered;

    Checker(Ring ring, int capacity) {
      this.ring = ring;
      this.expected = new byte[capacity];
    }

    @Override
    public void onMessage(int origin, long sequence, byte[] data, int length) {
      boolean inOrder = ring.isSafe() ? sequence == last[origin] + 1 : sequence > last[origin];
      if (!inOrder
          || !Arrays.equals(data, 0, length, expected, 0, fill(expected, origin, sequence))) {
        throw new AssertionError(
            "message " + sequence + " of " + origin + " after " + last[origin]);
      }
      last[origin] = sequence;
      delivered++;
    }
  }

  private static List<Lane> allToAll(Communicator world, int depth) {
    List<Lane> lanes = new ArrayList<>();
    for (int i = 0; i < 16; i++) {
      if (i / 4 != i % 4 && Math.max(i / 4, i % 4) < world.size()) {
        lanes.add(new Lane(i / 4, i % 4, depth, CAPACITY));
      }
    }
    return lanes;
  }

  /** Sends {@code each} to every peer, polling between sends, until the last of each has come. */
  private static Checker exchange(Communicator world, Ring ring, int each) {
    Checker checker = new Checker(ring, CAPACITY);
    byte[] payload = new byte[CAPACITY];
    long[] sent = new long[4];
    sent[world.rank()] = each;
    checker.last[world.rank()] = each;
    while (Arrays.stream(sent).sum() + Arrays.stream(checker.last).sum()
        < 2L * world.size() * each) {
      boolean busy = ring.poll(checker) > 0;
      for (int peer = 0; peer < world.size(); peer++) {
        if (peer != world.rank()) {
          ring.ack(peer, checker.last[peer]);
        }
        if (sent[peer] < each
            && ring.trySend(peer, payload, 0, fill(payload, world.rank(), sent[peer] + 1)) > 0) {
          sent[peer]++;
          busy = true;
        }
      }
      if (!busy) {
        Thread.yield();
      }
    }
    return checker;
  }

  /** On two hosts these are 2+1 and 2+2 ranks, whose lanes take both paths at once. */
  private static void onThreeAndFour(Ranks.Body body) {
    Setup.rankCounts().filter(ranks -> ranks > 2).forEach(ranks -> Ranks.run(ranks, body));
  }

  private static int each(Access access) {
    return Setup.scaled(access == Access.SHARED ? 84_000 : 5_000, 200); // Times 12 lanes.
  }

  @OnEachPath
  void aSafeRingDeliversEachOnceAndInOrder(Access access) {
    onThreeAndFour(
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, allToAll(world, 64))) {
            assertThat(exchange(world, ring, each(access)).delivered)
                .isEqualTo((world.size() - 1L) * each(access));
            assertThat(ring.stats().lost()).isZero();
          }
        });
  }

  /** Each rank's sender is a thread that does nothing else. */
  @OnEachPath
  void aRawRingDeliversNothingDamagedAndCountsEveryLoss(Access access) {
    onThreeAndFour(
        world -> {
          access.select();
          int each = each(access);
          long all = (world.size() - 1L) * each;
          try (Ring ring = Ring.raw(world, allToAll(world, 2))) {
            Threads sender =
                Threads.start(Thread.ofPlatform(), 1, _ -> sendFlatOut(ring, world, each));
            Checker checker = new Checker(ring, CAPACITY);
            while (Arrays.stream(checker.last).sum() < all) {
              if (ring.poll(checker) == 0) {
                Thread.yield();
              }
            }
            sender.join();
            assertThat(checker.delivered + ring.stats().lost()).isEqualTo(all);
          }
        });
  }

  private static void sendFlatOut(Ring ring, Communicator world, int each) {
    int rank = world.rank();
    byte[] payload = new byte[CAPACITY];
    for (int sequence = 1; sequence <= each; sequence++) {
      int length = fill(payload, rank, sequence);
      for (int step = 1; step < world.size(); step++) {
        ring.send((rank + step) % world.size(), payload, 0, length);
      }
    }
  }

  /** In shared memory the rounds go on until the ring has rejected a read that met a write. */
  @OnEachPath
  void aReceiverThatOnlyPollsNeverGetsATornSlot(Access access) {
    int capacity = 100_000;
    int count = Setup.scaled(5_000, 300);
    Ranks.run(
        2,
        world -> {
          access.select();
          try (Ring ring = Ring.raw(world, List.of(new Lane(0, 1, 1, capacity)))) {
            byte[][] payloads = new byte[251][capacity];
            Arrays.setAll(payloads, i -> filled(payloads[i], i));
            Ring.Handler check =
                (_, sequence, data, _) ->
                    assertThat(Arrays.mismatch(data, payloads[(int) sequence % payloads.length]))
                        .isEqualTo(-1);
            long delivered = 0;
            int sent = 0;
            do {
              assertThat(sent).as("messages before a read met a write").isLessThan(200 * count);
              for (int i = 1; world.rank() == 0 && i <= count; i++) {
                ring.send(1, payloads[(sent + i) % payloads.length]);
              }
              sent += count;
              while (world.rank() == 1 && delivered + ring.stats().lost() < sent) {
                delivered += ring.poll(check);
              }
            } while (world.allReduce(ring.stats().corrupt(), Reduction.SUM) == 0
                && !Setup.isNetwork());
            assertThat(delivered + ring.stats().lost()).isEqualTo(world.rank() * (long) sent);
          }
        });
  }

  /** The two kinds of poll take turns, and so meet messages that the other has begun to read. */
  @OnEachPath
  void largeMessagesArriveWholeThoughTheyAreReadWhileBeingWritten(Access access) {
    int count = Setup.scaled(250, 8);
    Ranks.run(
        2,
        world -> {
          access.select();
          byte[] payload = new byte[1_200_000];
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 2, payload.length)))) {
            Checker checker = new Checker(ring, payload.length);
            for (int i = 1; world.rank() == 0 && i <= count; i++) {
              ring.send(1, payload, 0, fill(payload, 0, i));
            }
            for (int i = 0; world.rank() == 1 && checker.delivered < count; i++) {
              ring.poll(checker);
              if (i % 50 == 0) {
                ring.poll()
                    .forEach(m -> checker.onMessage(0, m.sequence(), m.data(), m.data().length));
              }
              ring.ack(0, checker.delivered);
            }
            assertThat(checker.delivered).isEqualTo(world.rank() * ((long) count));
          }
        });
  }

  /** Both ends then touch slots ahead of their own, which a deep lane packs side by side. */
  @ParameterizedTest
  @CsvSource({"5, 1", "40, 96", "129, 32", "129, 96"})
  void aStreamOfSmallMessagesSpoilsNoSlotThatIsUnread(int depth, int capacity) {
    int count = Setup.scaled(20_000, 1_200);
    Ranks.run(
        1,
        world -> {
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 0, depth, capacity)))) {
            Checker checker = new Checker(ring, capacity);
            byte[] payload = new byte[capacity];
            Random random = new Random(depth);
            long sent = 0;
            while (sent < count) {
              while (ring.trySend(0, payload, 0, fill(payload, 0, sent + 1)) > 0) {
                sent++;
                if (random.nextInt(depth) == 0) {
                  ring.poll(checker);
                }
              }
              ring.ack(0, checker.delivered);
              if (checker.delivered + depth == sent) {
                ring.poll(checker);
              }
            }
            ring.poll(checker);
            assertThat(checker.delivered).isEqualTo(sent);
          }
        });
  }

  private static byte[] filled(byte[] array, int value) {
    Arrays.fill(array, (byte) value);
    return array;
  }

  @OnEachPath
  void manyThreadsMaySendAndPoll(Access access) {
    int each = Setup.scaled(3_000, 100);
    Ranks.run(
        2,
        world -> {
          access.select();
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 8, 4)))) {
            AtomicIntegerArray seen = new AtomicIntegerArray(3 * each);
            AtomicLong last = new AtomicLong();
            Ring.Handler handler =
                (origin, sequence, data, _) -> {
                  assertThat(last.incrementAndGet()).isEqualTo(sequence);
                  assertThat(seen.getAndIncrement(ByteBuffer.wrap(data).getInt())).isZero();
                  ring.ack(origin, sequence);
                };
            Threads.run(
                3,
                thread -> {
                  for (int i = 0; world.rank() == 0 && i < each; i++) {
                    ring.send(1, ByteBuffer.allocate(4).putInt(thread * each + i).array());
                  }
                  while (world.rank() == 1 && last.get() < 3L * each) {
                    if (ring.poll(handler) == 0) {
                      LockSupport.parkNanos(1_000);
                    }
                  }
                });
          }
        });
  }
}
