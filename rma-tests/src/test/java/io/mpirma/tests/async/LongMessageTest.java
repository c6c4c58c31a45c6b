package io.mpirma.tests.async;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.async.ProgressEngine;
import io.mpirma.async.Receipt;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Messages that MPI moves in blocks, each end in place or through copies. */
@Tag(Setup.MATRIX)
class LongMessageTest {
  private static final int[] SIZES = {(64 << 10) + 1, 2 << 20, (9 << 20) + 3};

  private static MemorySegment memory(int kind, int bytes, Arena closable) {
    return switch (kind) {
      case 0 -> Arena.ofAuto().allocate(bytes);
      case 1 -> closable.allocate(bytes);
      default -> MemorySegment.ofArray(new byte[bytes]);
    };
  }

  @Test
  void everyKindOfMemoryMeetsEveryOtherInBothDirectionsAtOnce() {
    Ranks.run(
        2,
        world -> {
          int peer = 1 - world.rank();
          byte[] noise = new byte[10 << 20];
          new SplittableRandom(1).nextBytes(noise);
          MemorySegment source = MemorySegment.ofArray(noise);
          for (int bytes : SIZES) {
            try (Arena arena = Arena.ofShared();
                ProgressEngine engine = ProgressEngine.start(world)) {
              List<MemorySegment> received = new ArrayList<>();
              for (int i = 0; i < 9; i++) {
                received.add(memory(i % 3, bytes + 1, arena));
                var _ = engine.receive(peer, 0, received.getLast());
              }
              for (int i = 0; i < 9; i++) {
                MemorySegment data = source.asSlice(2L * i + world.rank(), bytes);
                var _ = engine.send(peer, 0, memory(i / 3, bytes, arena).copyFrom(data));
              }
              engine.quiesce();
              for (int i = 0; i < 9; i++) {
                MemorySegment data = source.asSlice(2L * i + peer, bytes);
                assertThat(received.get(i).mismatch(data)).as("message %d", i).isEqualTo(bytes);
                assertThat(received.get(i).get(JAVA_BYTE, bytes)).isZero();
              }
            }
          }
        });
  }

  @Test
  void anArenaThatClosesBetweenBlocksFailsItsReceiveAlone() {
    Ranks.run(
        2,
        world -> {
          int bytes = 40 << 20; // Closing the arena unmaps so much.
          MemorySegment ones = Arena.ofAuto().allocate(bytes).fill((byte) 1);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              engine.send(1, 0, ones).join();
              engine.send(1, 0, ones).join();
              return;
            }
            CompletableFuture<Receipt> orphaned;
            try (Arena arena = Arena.ofShared()) {
              MemorySegment into = arena.allocate(bytes);
              orphaned = engine.receive(0, 0, into);
              while (into.get(JAVA_BYTE, 0) == 0) {
                VarHandle.fullFence();
              }
            }
            assertThat(orphaned.handle((got, e) -> "" + (e == null ? got.length() : e)).join())
                .containsAnyOf("" + bytes, "arena");
            MemorySegment next = Arena.ofAuto().allocate(bytes);
            engine.receive(0, 0, next).join();
            assertThat(next.mismatch(ones)).isEqualTo(-1);
          }
        });
  }
}
