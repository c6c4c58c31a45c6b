package io.mpirma.tests.mailbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.mpirma.Codec;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.mailbox.Mailbox;
import io.mpirma.tests.rig.Marker;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag(Setup.MATRIX)
class MailboxTest {
  private static final Codec<Integer> INTS = Codec.of(int.class);
  private static final Codec<byte[]> BYTES = Codec.of(byte[].class);

  record Nothing() {}

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void eachIsHandledOnceInItsSendersOrderOnTheOwnersThread(int size) {
    Ranks.run(
        size,
        world -> {
          int count = 200_000 / size;
          int[] next = new int[size];
          Thread owner = Thread.currentThread();
          try (Mailbox<Integer> mailbox =
              Mailbox.open(
                  world,
                  INTS,
                  (_, source, number) -> {
                    if (number != next[source]++ || !Thread.currentThread().equals(owner)) {
                      throw new AssertionError(number + " from " + source);
                    }
                  })) {
            for (int i = 0; i < count * size; i++) {
              mailbox.send(i % size, i / size);
              if (i < 100) {
                mailbox.poll();
              }
            }
            mailbox.drain();
            assertThat(next).containsOnly(count);
          }
        });
  }

  /** Each message makes two, and the last ones go to another mailbox. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void handlersSendToAnyMailboxAndNeverRunInsideEachOther(int size) {
    Ranks.run(
        size,
        world -> {
          int[] running = {0};
          int[] leaves = {0};
          Random random = new Random(world.rank());
          try (Mailbox<Integer> other =
                  Mailbox.open(world, INTS, (_, _, _) -> leaves[0] += running[0] == 0 ? 1 : 0);
              Mailbox<Integer> tree =
                  Mailbox.open(
                      world,
                      INTS,
                      (out, _, height) -> {
                        if (running[0]++ > 0) {
                          throw new AssertionError("inside another");
                        }
                        for (int i = 0; i < 2; i++) {
                          (height == 1 ? other : out).send(random.nextInt(size), height - 1);
                        }
                        if (random.nextInt(20_000) == 0) {
                          out.poll();
                          other.poll();
                        }
                        running[0]--;
                      })) {
            if (world.rank() == 0) {
              tree.send(size - 1, 18);
            }
            tree.drain();
            assertThat(leaves[0]).isZero();
            other.drain();
            assertThat(world.allReduce(INTS, leaves[0], Integer::sum)).isEqualTo(1 << 18);
          }
        });
  }

  @Test
  void aHandlerMayMakeOneSidedCallsButNoCollective() {
    Ranks.run(
        2,
        world -> {
          try (Window.OfLong window = Window.allocate(world, RmaElement.INT64, 1);
              Mailbox<Integer> mailbox =
                  Mailbox.open(
                      world,
                      INTS,
                      (out, source, number) -> {
                        for (Runnable collective :
                            List.<Runnable>of(
                                world::barrier,
                                out::drain,
                                out::close,
                                window::close,
                                () -> world.allGather(INTS, 0),
                                () -> world.duplicate().close(),
                                () -> Window.allocate(world, RmaElement.INT64, 1).close())) {
                          assertThatIllegalStateException()
                              .isThrownBy(collective::run)
                              .withMessageContaining("inside a mailbox's handler");
                        }
                        window.fetchAdd(source, 0, number);
                      })) {
            mailbox.send(1 - world.rank(), 5);
            mailbox.drain();
            assertThat(window.get(world.rank(), 0)).isEqualTo(5);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 4})
  void whatIsSentAfterADrainIsNeverHandledInsideIt(int size) {
    Ranks.run(
        size,
        world -> {
          List<Integer> seen = new ArrayList<>();
          try (Mailbox<Integer> mailbox = Mailbox.open(world, INTS, (_, _, it) -> seen.add(it))) {
            for (int phase = 0; phase < Setup.scaled(100, 20); phase++) {
              for (int to = 0; to < size; to++) {
                mailbox.send(to, phase);
              }
              mailbox.poll();
              mailbox.drain();
              if (phase % 10 == 0) {
                mailbox.drain();
              }
              assertThat(seen).hasSize(size).containsOnly(phase);
              seen.clear();
            }
          }
        });
  }

  @Test
  void aMessageMayBeEmptyOrFarLongerThanABucket() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          int[] count = {0};
          List<byte[]> got = new ArrayList<>();
          int[] lengths = {0, 61_437, 1, 122_877, 20 << 20, 2, 30_720};
          try (Mailbox<Nothing> empty =
                  Mailbox.open(world, Codec.of(Nothing.class), (_, _, _) -> count[0]++);
              Mailbox<byte[]> large = Mailbox.open(world, BYTES, (_, _, it) -> got.add(it))) {
            for (int i = 0; i < 150_000; i++) {
              empty.send(i % 3 == 0 ? world.rank() : peer, new Nothing());
            }
            for (int length : lengths) {
              large.send(peer, filled(length));
            }
            empty.drain();
            large.drain();
          }
          assertThat(count[0]).isEqualTo(150_000);
          assertThat(got).hasSize(lengths.length);
          for (int i = 0; i < lengths.length; i++) {
            assertThat(Arrays.mismatch(got.get(i), filled(lengths[i]))).isNegative();
          }
        });
  }

  private static byte[] filled(int length) {
    byte[] bytes = new byte[length];
    for (int i = 0; i < length; i += 97) {
      bytes[i] = (byte) (i % 251);
    }
    return bytes;
  }

  /** The sender is far past its limit when it polls, and then waits where no mailbox runs. */
  @Test
  void anOwnerThatWaitsElsewhereStopsNoSenderAndPollShipsAll() {
    Marker handled = new Marker();
    Ranks.run(
        2,
        world -> {
          int[] count = {0};
          try (Mailbox<byte[]> mailbox = Mailbox.open(world, BYTES, (_, _, _) -> count[0]++)) {
            if (world.rank() == 0) {
              for (int i = 0; i < 8; i++) {
                mailbox.send(1, new byte[1 << 20]);
              }
              mailbox.send(1, new byte[8 << 20]);
              mailbox.send(1, new byte[1]);
              mailbox.poll();
            }
            world.barrier();
            assertThat(count[0]).isZero();
            if (world.rank() == 1) {
              while (count[0] < 10) {
                mailbox.poll();
              }
              handled.set();
            }
            handled.await();
            mailbox.drain();
          }
        });
  }

  /** Past 4 MiB its allowance grows by 128 MiB in a second. A busy host only adds to the time. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSenderIsSlowedWhileItsOwnerTakesNothing(boolean polls) {
    Ranks.run(
        2,
        world -> {
          byte[] message = new byte[32 << 10];
          try (Mailbox<byte[]> mailbox = Mailbox.open(world, BYTES, (_, _, _) -> {})) {
            long start = System.nanoTime();
            for (int i = 0; world.rank() == 0 && i < 21 * 32; i++) {
              mailbox.send(1, message);
              if (polls) {
                mailbox.poll();
              }
            }
            world.barrier();
            long nanos = System.nanoTime() - start;
            mailbox.drain();
            assertThat(world.rank() == 1 || nanos > 120_000_000).as("%d ns", nanos).isTrue();
          }
        });
  }

  @Test
  void littleWaitsWhileTheHandlerKeepsUp() {
    Ranks.run(
        1,
        world -> {
          byte[] message = new byte[1 << 10];
          int[] waiting = {0};
          int most = 0;
          try (Mailbox<byte[]> mailbox = Mailbox.open(world, BYTES, (_, _, _) -> waiting[0]--)) {
            for (int i = 0; i < 100_000; i++) {
              most = Math.max(most, ++waiting[0]);
              mailbox.send(0, message);
            }
            mailbox.drain();
          }
          assertThat(most).isLessThan(5_000);
        });
  }
}
