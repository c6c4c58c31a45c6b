package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Bursts and floods: the channel is given little at a time, and a receiver holds a bounded amount.
 */
class FlowTest {
  /** Of 2,000 bytes each, twice what a receiver may hold. */
  private static final int FLOOD = 60_000;

  private static void send(ProgressEngine engine, int tag, int count, int bytes) {
    ByteBuffer message = ByteBuffer.allocate(bytes);
    for (int i = 0; i < count; i++) {
      var _ = engine.send(1, tag, message.putInt(0, i).array());
    }
  }

  private static void receiveInOrder(ProgressEngine engine, int tag, int count) {
    for (int i = 0; i < count; i++) {
      assertThat(ByteBuffer.wrap(engine.receive(0, tag).join().data()).getInt()).isEqualTo(i);
    }
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aBurstThatIsReceivedLateArrivesInOrder() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            send(engine, 0, world.rank() == 0 ? 100_000 : 0, 8);
            world.barrier();
            receiveInOrder(engine, 0, world.rank() == 1 ? 100_000 : 0);
          }
        });
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aMessageBehindMoreThanTheLimitOfAnotherTagStillArrives() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              send(engine, 0, 5_000, 64 << 10);
              var _ = engine.send(1, 1, new byte[] {7});
            } else {
              assertThat(engine.receive(0, 1).join().data()).containsExactly(7);
              receiveInOrder(engine, 0, 5_000);
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aMessageBehindTheLimitReachesAReceiverThatOnlyPollsItsFuture() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              send(engine, 0, FLOOD, 2000);
              send(engine, 1, 1, 8);
            } else {
              var behind = engine.receive(0, 1);
              while (!behind.isDone()) {
                Thread.sleep(10);
              }
              assertThat(behind.join().data()).hasSize(8);
              receiveInOrder(engine, 0, FLOOD);
            }
          }
        });
  }

  /**
   * A send completes once the channel has its data, so those that have are what the receiver holds.
   * The receiver deletes {@code inLibrary} once it has left that, and works while {@code busy}
   * exists.
   */
  private static void floodAndBeHeldBack(ProgressEngine engine, File inLibrary, File busy)
      throws InterruptedException {
    LimitTest.workWhileItExists(inLibrary);
    send(engine, 0, FLOOD, 2000);
    while (engine.traffic().get(1).bytesSent() < 50 << 20) {
      Thread.sleep(5);
    }
    Thread.sleep(LimitTest.HELD_MILLIS); // Time to pass the limit, were there none.
    long sent = engine.traffic().get(1).bytesSent();
    assertThat(busy.delete()).isTrue();
    assertThat(sent).isLessThan(70 << 20);
  }

  @Test
  @Tag(Setup.LONG)
  void aSlowReceiverHoldsNoMoreThanTheLimit() {
    File inLibrary = Scratch.file("library").toFile();
    File busy = Scratch.file("busy").toFile();
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              floodAndBeHeldBack(engine, inLibrary, busy);
            } else {
              assertThat(inLibrary.delete()).isTrue();
              LimitTest.workWhileItExists(busy);
              receiveInOrder(engine, 0, FLOOD);
            }
          }
        });
  }

  @Test
  @Tag(Setup.LONG)
  void aStandingReceiveDoesNotLiftASlowReceiversLimit() {
    File inLibrary = Scratch.file("library").toFile();
    File busy = Scratch.file("busy").toFile();
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              engine.send(1, 0, new byte[8]).join();
              world.barrier();
              floodAndBeHeldBack(engine, inLibrary, busy);
            } else {
              // It catches up with a backlog, and then takes the next one slowly and with no wait.
              world.barrier();
              engine.receive(0, 0).join();
              var standing = engine.receive(0, 1);
              assertThat(inLibrary.delete()).isTrue();
              int taken = 0;
              for (; busy.exists(); taken++) {
                var _ = engine.receive(0, 0);
                Thread.sleep(100);
              }
              for (; taken < FLOOD; taken++) {
                engine.receive(0, 0).join();
              }
              assertThat(standing.cancel(false)).isTrue();
            }
          }
        });
  }

  @Test
  void ranksThatAllSendBeforeTheyReceiveAreSeenToWait() {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            int peer = 1 - world.rank();
            for (int i = 0; i < 60_000; i++) {
              engine.send(peer, 0, new byte[1024]).get(8, TimeUnit.SECONDS);
            }
            for (int i = 0; i < 60_000; i++) {
              assertThat(engine.receive(peer, 0).join().data()).hasSize(1024);
            }
          }
        });
  }

  private static void echoUntil(ProgressEngine engine, AtomicBoolean stop) {
    if (!stop.get()) {
      var _ = engine.receive(0, 0).thenRun(() -> echoUntil(engine, stop));
      var _ = engine.send(0, 0, new byte[0]);
    }
  }

  /** Between hosts, it goes in place. */
  @Test
  @Tag(Setup.MATRIX)
  void aLongMessageArrivesWhileCallbacksKeepEveryPassBusy() {
    Ranks.run(
        2,
        world -> {
          AtomicBoolean stop = new AtomicBoolean();
          MemorySegment data = Arena.ofAuto().allocate(1 << 20);
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 1) {
              engine.send(0, 2, data).join();
            } else {
              CallbackTest.runOnEngine(engine, () -> echoUntil(engine, stop)).join();
              engine.receive(1, 2, data).join();
              stop.set(true);
            }
          }
        });
  }
}
