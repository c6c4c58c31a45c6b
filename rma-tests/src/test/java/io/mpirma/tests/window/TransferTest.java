package io.mpirma.tests.window;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.mpirma.RankException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Random;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Tag;

/** Large transfers, bad buffers, and what an operation costs the heap. */
@SuppressWarnings("MustBeClosedChecker") // Closing an arena at the wrong time is what is tested.
class TransferTest {
  @OnEachPath
  @Tag(Setup.MATRIX)
  void transfersLargerThanTheStagingBufferArriveWhole(Access access) {
    Ranks.run(
        2,
        world -> {
          long[] values = new Random(world.rank()).longs(400_003).toArray();
          long[] back = new long[values.length];
          int peer = 1 - world.rank();
          try (Window.OfLong window = access.longs(world, values.length + 1L);
              Arena arena = Arena.ofShared()) {
            MemorySegment segment = arena.allocate(JAVA_LONG, values.length);
            window.put(peer, 1, values);
            window.get(peer, 1, segment);
            assertThat(segment.toArray(JAVA_LONG)).isEqualTo(values);

            window.put(peer, 0, segment);
            window.get(peer, 0, MemorySegment.ofArray(back));
            assertThat(back).isEqualTo(values);

            window.put(peer, 1, MemorySegment.ofArray(values));
            window.fetchAdd(peer, 1, back, back);
            assertThat(back).isEqualTo(values);
            window.get(peer, 1, back);
            assertThat(back).isEqualTo(Arrays.stream(values).map(v -> 2 * v).toArray());
          }
        });
  }

  @OnEachPath
  @Tag(Setup.EXHAUSTIVE)
  void windowsAndTransfersAboveTwoGibWork(Access access) {
    assumeTrue(access != Access.DEFAULT, "the other two cover both paths");
    assumeTrue(new File("/dev/shm").getUsableSpace() > 3L << 30, "needs 3 GiB in /dev/shm");
    long length = (1L << 31) + 4099;
    Ranks.run(
        2,
        world -> {
          try (Window<byte[]> window =
                  access.allocate(world, RmaElement.INT8, world.rank() * length);
              Arena arena = Arena.ofConfined()) {
            if (world.rank() == 0) {
              MemorySegment all = arena.allocate(length, 8);
              long[] marks = {0, (1L << 30) - 8, 1L << 30, (1L << 31) + 4088};
              Arrays.stream(marks).forEach(at -> all.set(JAVA_LONG, at, at + 7));
              window.put(1, 0, all);
              assertThat(Elements.fetchAdd(window, 1, length - 1, 9)).isZero();
              window.get(1, 0, all.fill((byte) 1));
              Arrays.stream(marks)
                  .forEach(at -> assertThat(all.get(JAVA_LONG, at)).isEqualTo(at + 7));
              assertThat(all.asSlice(length - 2).toArray(ValueLayout.JAVA_BYTE))
                  .containsExactly(0, 9);
            }
          }
        });
  }

  @OnEachPath
  void aBadBufferIsRefusedAndNothingIsWritten(Access access) {
    Ranks.run(
        1,
        world -> {
          long[] ones = {1, 1};
          Arena arena = Arena.ofConfined();
          MemorySegment big = arena.allocate(1 << 16).fill((byte) 1);
          try (Window.OfLong window = access.longs(world, 1 << 13)) {
            assertThatIndexOutOfBoundsException().isThrownBy(() -> window.put(0, 0, ones, 1, 2));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> window.put(0, 0, ones, -1, 1));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> window.get(0, 0, ones, 0, -1));
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> window.fetchAdd(0, 0, ones, new long[1]));
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.get(0, 0, big.asReadOnly()))
                .withMessageContaining("read-only");
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.put(0, 0, big.asSlice(0, 12)))
                .withMessageContaining("whole elements");
            assertThatThrownBy(() -> Threads.run(1, _ -> window.put(0, 0, big)))
                .hasCauseInstanceOf(WrongThreadException.class);
            arena.close();
            assertThatIllegalStateException().isThrownBy(() -> window.put(0, 0, big));
            assertThatThrownBy(() -> window.length(1)).isInstanceOf(RankException.class);
            assertThat(Elements.contents(window, 0)).containsOnly(0);
            assertThat(ones).containsOnly(1);
          }
        });
  }

  @OnEachPath
  void closingASegmentsArenaDuringATransferDoesNotCrash(Access access) {
    Ranks.run(
        1,
        world -> {
          try (Window.OfLong window = access.longs(world, 5 << 20)) {
            for (int round = 0; round < 5; round++) {
              Arena arena = Arena.ofShared();
              MemorySegment segment = arena.allocate(40 << 20); // Large enough to be unmapped.
              Threads reader =
                  Threads.start(
                      Thread.ofPlatform(),
                      1,
                      _ -> {
                        while (true) {
                          window.get(0, 0, segment);
                          Thread.sleep(1);
                        }
                      });
              Thread.sleep(5);
              while (segment.scope().isAlive()) {
                var _ =
                    Assertions.catchThrowable(arena::close); // Refused while MPI has the segment.
              }
              assertThatThrownBy(reader::join).hasCauseInstanceOf(IllegalStateException.class);
            }
          }
        });
  }

  @OnEachPath
  void operationsAllocateNothing(Access access) {
    Ranks.run(
        1,
        world -> {
          long[] array = new long[4];
          MemorySegment segment = Arena.ofAuto().allocate(64);
          try (Window.OfLong window = access.longs(world, 8)) {
            Runnable work =
                () -> {
                  for (int i = 0; i < 5_000; i++) {
                    window.put(0, 0, window.get(0, 1) + window.fetchAdd(0, 2, i));
                    window.put(0, 0, array);
                    window.get(0, 0, segment);
                    window.readLocalVolatile(0, array);
                  }
                };
            assertThat(Threads.leastAllocation(work)).isZero();
          }
        });
  }

  @OnEachPath
  @Tag(Setup.MATRIX)
  void pollingSeesTheFlagAndThenTheData(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Window.OfLong window = access.longs(world, 2)) {
            long[] seen = new long[1];
            if (world.rank() == 0) {
              Thread.sleep(200); // Until the JIT has compiled the loop below.
              window.put(1, 1, 42);
              window.put(1, 0, 1);
            } else {
              while (seen[0] == 0) {
                window.readLocalVolatile(0, seen);
              }
              window.readLocal(1, seen);
              assertThat(seen).containsExactly(42);
            }
          }
        });
  }
}
