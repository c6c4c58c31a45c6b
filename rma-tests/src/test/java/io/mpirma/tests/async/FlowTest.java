package io.mpirma.tests.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.async.ProgressEngine;
import io.mpirma.async.Traffic;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.File;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Bursts and floods: the channel is given little at a time, and a receiver holds a bounded amount.
 */
class FlowTest {
  /** So many short messages are more than a receiver's limit. */
  private static final int FLOOD = 2_000;

  private static final int BYTES = 40_000;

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

  /** Rank 1 receives the flood only after {@code wait}, which needs the message behind it. */
  private static void passTheFlood(Communicator world, int count, int bytes, Wait wait)
      throws Exception {
    try (ProgressEngine engine = ProgressEngine.start(world)) {
      if (world.rank() == 0) {
        send(engine, 0, count, bytes);
        var _ = engine.send(1, 1, new byte[1]);
      } else {
        wait.on(engine);
        receiveInOrder(engine, 0, count);
      }
    }
  }

  private interface Wait extends Serializable {
    void on(ProgressEngine engine) throws Exception;
  }

  @Test
  void aSenderGetsPastItsLimitWhileItsReceiverWaitsInAllOf() {
    Wait unseen = engine -> CompletableFuture.allOf(engine.receive(0, 1)).join();
    Ranks.run(2, world -> passTheFlood(world, 280, 1 << 20, unseen));
  }

  @Test
  @Tag(Setup.EACH_BUILD)
  void aMessageBehindTheLimitReachesAReceiverThatPollsByReceiveAndCancel() {
    Wait polling =
        engine -> {
          while (engine.receive(0, 1).cancel(false)) {
            Thread.sleep(1);
          }
        };
    Ranks.run(2, world -> passTheFlood(world, FLOOD, BYTES, polling));
  }

  @Test
  void shortSendsCompletePastTheLimitWhileTheirReceiverPollsAFlag() {
    File flag = Scratch.file("flag").toFile();
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              for (int i = 0; i < FLOOD; i++) {
                engine.send(1, 0, ByteBuffer.allocate(BYTES).putInt(i).array()).join();
              }
              assertThat(flag.delete()).isTrue();
            } else {
              LimitTest.workWhileItExists(flag);
              receiveInOrder(engine, 0, FLOOD);
            }
          }
        });
  }

  /** A short send completes once it has left, so those that have are what the receiver holds. */
  @Test
  void aSlowReceiverHoldsItsSenderBackWhileOtherThreadsWait() {
    File slow = Scratch.file("slow").toFile();
    int count = 2 * FLOOD;
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              send(engine, 0, count, BYTES);
              while (engine.traffic().get(1).bytesSent() < 60 << 20) {
                Thread.sleep(5);
              }
              Thread.sleep(600); // Time to send it all, were the allowance to grow.
              Traffic sent = engine.traffic().get(1);
              assertThat(slow.delete()).isTrue();
              var _ = engine.allReduce(RmaElement.INT64, new long[1], 0, 1, Reduction.SUM);
              assertThat(sent.bytesSent()).isLessThan(120 << 20);
            } else {
              var sum = engine.allReduce(RmaElement.INT64, new long[1], 0, 1, Reduction.SUM);
              Threads waiting = Threads.start(Thread.ofPlatform(), 1, _ -> sum.join());
              for (int i = 0; i < count; i++) {
                engine.receive(0, 0).join();
                Thread.sleep(slow.exists() ? 10 : 0);
              }
              waiting.join();
            }
          }
        });
  }

  @Test
  void aCloseReportsMoreMessagesThanTheLimit() {
    Ranks.run(
        2,
        world -> {
          ProgressEngine engine = ProgressEngine.start(world);
          send(engine, 0, world.rank() == 0 ? FLOOD : 0, BYTES);
          assertThatThrownBy(engine::close).hasMessageContaining("(and " + (FLOOD - 1) + " more)");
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
