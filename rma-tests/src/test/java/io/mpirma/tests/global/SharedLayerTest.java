package io.mpirma.tests.global;

import static io.mpirma.RmaElement.INT64;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.Communicator;
import io.mpirma.async.ProgressEngine;
import io.mpirma.global.GlobalGrid;
import io.mpirma.ring.Lane;
import io.mpirma.ring.Ring;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Structures that share a communicator's messages do not hold each other up. */
@Tag(Setup.MATRIX)
class SharedLayerTest {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void callbacksThatReadTwoGridsFinish(boolean onTwoCommunicators) {
    Ranks.run(
        2,
        world -> {
          Access.CALLS.select();
          int peer = 1 - world.rank();
          try (Communicator other = world.duplicate();
              var a = GlobalGrid.builder(INT64, 8).build(world);
              var b = GlobalGrid.builder(INT64, 8).build(onTwoCommunicators ? other : world);
              var engine = ProgressEngine.start(world)) {
            a.local().setAtIndex(JAVA_LONG, 0, 7);
            b.local().setAtIndex(JAVA_LONG, 0, 7);
            var grid = world.rank() == 0 ? a : b;
            for (int i = 0; i < 100; i++) {
              long[] got = new long[4];
              var read = engine.receive(peer, 0).thenRun(() -> grid.get(grid.box(peer), got));
              world.barrier();
              var _ = engine.send(peer, 0, new byte[1]);
              read.join();
              assertThat(got).containsExactly(7, 0, 0, 0);
            }
          }
        });
  }

  @Test
  void aThreadThatStreamsOnARingDoesNotHoldUpCollectives() {
    int most = 5_000;
    int bytes = 1 << 20;
    Ranks.run(
        2,
        world -> {
          Access.CALLS.select();
          AtomicBoolean met = new AtomicBoolean();
          CountDownLatch streaming = new CountDownLatch(4);
          try (Ring ring = Ring.safe(world, List.of(new Lane(0, 1, 64, bytes)))) {
            Threads.run(
                2,
                thread -> {
                  if (thread == 0) {
                    streaming.await();
                    for (int i = 0; i < 5; i++) {
                      world.barrier();
                    }
                    met.set(true);
                  } else if (world.rank() == 0) {
                    // It never pauses, and so there is always a message that has not arrived.
                    int sent = 0;
                    for (byte[] data = new byte[bytes]; !met.get() && sent < most; sent++) {
                      ring.send(1, data);
                      streaming.countDown();
                    }
                    ring.send(1, new byte[0]);
                    assertThat(sent).as("messages before the barriers ended").isLessThan(most);
                  } else {
                    while (ring.take().orElseThrow().data().length > 0) {
                      streaming.countDown();
                    }
                  }
                });
          }
        });
  }

  /** A grid that listens takes the ghosts of one that has not started its update. */
  @Test
  void ghostsThatComeEarlyAreWrittenOnlyByTheirUpdate() {
    int cells = 100_000;
    Ranks.run(
        2,
        world -> {
          try (var early = GlobalGrid.builder(INT64, 2, cells).cuts(1).ghosts(1).build(world);
              var other = GlobalGrid.builder(INT64, 2).ghosts(1).build(world)) {
            long own = early.localIndex(world.rank(), cells - 1);
            long ghost = early.localIndex(1 - world.rank(), cells - 1);
            for (long step = 1; step <= 3; step++) {
              early.local().setAtIndex(JAVA_LONG, own, step);
              if (world.rank() == 0) {
                early.startGhosts();
                early.local().setAtIndex(JAVA_LONG, own, -1);
              }
              other.updateGhosts();
              if (world.rank() == 1) {
                assertThat(early.local().getAtIndex(JAVA_LONG, ghost)).isEqualTo(step - 1);
                early.startGhosts();
              }
              early.awaitGhosts();
              assertThat(early.local().getAtIndex(JAVA_LONG, ghost)).isEqualTo(step);
            }
          }
        });
  }
}
