package io.mpirma.tests.device;

import static io.mpirma.tests.device.Bytes.LARGE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.RmaException;
import io.mpirma.async.Delivery;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.FakeCuda.Control;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A driver's error in a send fails that message at both ends, and nothing else. {@code CUDA_STAGED}
 * shares no memory, so there a long message goes in blocks, as between hosts.
 */
class FailedSendTest {
  private static final String ERROR = "CUDA_ERROR_ILLEGAL_ADDRESS";
  private static final String AT_RECEIVER = "rank 0 could not read";

  /** One frame, eager pieces within a host, and an offer. */
  private static final int[] SIZES = {8, 64 * 1024, LARGE};

  private static final int TAG = 0;
  private static final int OTHER_TAG = 1;

  @BeforeAll
  static void needsTheStandIn() {
    assumeFalse(DevicePath.isOnGpu(), "a real driver cannot be told to fail");
  }

  private static void assertFails(CompletableFuture<?> future, String... words) {
    assertThatThrownBy(() -> future.get(20, SECONDS))
        .cause()
        .isExactlyInstanceOf(RmaException.class)
        .hasMessageContaining(ERROR)
        .hasMessageContainingAll(words);
  }

  @ParameterizedTest
  @CsvSource({
    "CUDA_DIRECT, COPIES_FAIL, 1",
    "CUDA_STAGED, SYNCHRONIZES_FAIL, 1",
    "CUDA_DIRECT, COPIES_FAIL, 0"
  })
  void everyKindOfReceiveFailsAndLaterMessagesArrive(
      DevicePath path, Control failure, int receiver) {
    path.run(
        2,
        world -> {
          try (Device gpu = Device.open(world);
              DeviceBuffer from = Bytes.on(gpu, Bytes.of(1, LARGE));
              DeviceBuffer into = gpu.allocate(LARGE);
              ProgressEngine engine = ProgressEngine.start(world)) {
            MemorySegment segment = Arena.ofAuto().allocate(LARGE);
            List<Supplier<CompletableFuture<?>>> receives =
                List.of(
                    () -> engine.receive(0, TAG),
                    () -> engine.receiveAny(TAG, segment),
                    () -> engine.receive(0, TAG, into),
                    () -> engine.receive(0, TAG, Codec.of(String.class)));
            for (int size : SIZES) {
              DeviceBuffer part = from.slice(0, size);
              for (Supplier<CompletableFuture<?>> receive : receives) {
                for (boolean early : new boolean[] {true, false}) {
                  failure.during(
                      world, 0, 1, () -> failOne(world, engine, receiver, part, receive, early));
                }
              }
              CompletableFuture<?> sent =
                  world.rank() == 0 ? engine.send(receiver, TAG, part) : null;
              if (world.rank() == receiver) {
                engine.receive(0, TAG, into).join();
                Bytes.assertHolds(into.slice(0, size), Bytes.of(1, size));
              }
              if (sent != null) {
                sent.join();
              }
            }
          }
        });
  }

  private static void failOne(
      Communicator world,
      ProgressEngine engine,
      int receiver,
      DeviceBuffer from,
      Supplier<CompletableFuture<?>> receive,
      boolean early) {
    byte[] next = Bytes.of(2, (int) from.byteSize());
    CompletableFuture<?> failed = early && world.rank() == receiver ? receive.get() : null;
    world.barrier();
    List<CompletableFuture<?>> sends =
        world.rank() == 0
            ? List.of(
                engine.send(receiver, TAG, from),
                engine.send(receiver, TAG, next),
                engine.send(receiver, OTHER_TAG, new byte[] {3}))
            : List.of();
    if (world.rank() == receiver) {
      assertThat(engine.receive(0, OTHER_TAG).join().data()).containsExactly(3);
      failed = early ? failed : receive.get();
      CompletableFuture<Delivery> later = engine.receive(0, TAG);
      assertFails(failed, AT_RECEIVER);
      Bytes.assertSame(MemorySegment.ofArray(later.join().data()), next);
    }
    if (world.rank() == 0) {
      assertFails(sends.getFirst(), ERROR);
      CompletableFuture.allOf(sends.get(1), sends.get(2)).join();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"CUDA_DIRECT", "CUDA_STAGED"})
  void anErrorInALaterPieceFailsTheReceiveAndFreesItsBuffer(DevicePath path, @TempDir File folder) {
    File failing = new File(folder, "failing");
    path.run(
        2,
        world -> {
          // More than can be read while the receiver takes nothing.
          try (Device gpu = Device.open(world);
              DeviceBuffer buffer = gpu.allocate(12 << 20);
              ProgressEngine engine = ProgressEngine.start(world)) {
            if (world.rank() == 0) {
              world.barrier();
              CompletableFuture<?> sent = engine.send(1, TAG, buffer);
              engine.send(1, OTHER_TAG, new byte[0]).join();
              engine.receive(1, OTHER_TAG).join();
              Control.COPIES_FAIL.during(
                  world,
                  0,
                  1,
                  () -> {
                    assertThat(failing.mkdir()).isTrue();
                    assertFails(sent, ERROR);
                  });
              engine.send(1, TAG, Bytes.on(gpu, Bytes.of(1, LARGE))).join();
            } else {
              CompletableFuture<?> received =
                  engine
                      .receive(0, OTHER_TAG)
                      .thenCompose(_ -> acceptAndStall(engine, buffer, failing));
              world.barrier();
              assertFails(received, AT_RECEIVER);
              engine.receive(0, TAG, buffer).join();
              Bytes.assertHolds(buffer.slice(0, LARGE), Bytes.of(1, LARGE));
            }
          }
        });
  }

  /** In a callback, during which this rank takes no piece. */
  private static CompletableFuture<?> acceptAndStall(
      ProgressEngine engine, DeviceBuffer into, File until) {
    CompletableFuture<?> received = engine.receive(0, TAG, into);
    CompletableFuture<?> told = engine.send(0, OTHER_TAG, new byte[0]);
    while (!until.exists()) {
      LockSupport.parkNanos(1_000_000);
    }
    return CompletableFuture.allOf(received, told);
  }

  @Test
  void anExchangeThrowsAtBothEnds() {
    DevicePath.CUDA_DIRECT.run(
        2,
        world -> {
          try (Device gpu = Device.open(world);
              DeviceBuffer buffer = gpu.allocate(LARGE);
              ProgressEngine engine = ProgressEngine.start(world);
              Exchange exchange =
                  world.rank() == 0
                      ? Exchange.builder(engine).send(1, TAG, buffer).build()
                      : Exchange.builder(engine).receive(0, TAG, buffer).build()) {
            Control.COPIES_FAIL.during(
                world,
                0,
                1,
                () -> {
                  exchange.start();
                  assertThatThrownBy(exchange::await)
                      .isExactlyInstanceOf(RmaException.class)
                      .hasMessageContaining(ERROR);
                });
          }
        });
  }
}
