package io.mpirma.tests.device;

import static io.mpirma.tests.device.Bytes.LARGE;
import static io.mpirma.tests.device.Bytes.assertHolds;
import static io.mpirma.tests.rig.FakeCuda.ask;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.mpirma.AllocationException;
import io.mpirma.RmaElement;
import io.mpirma.RmaException;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.internal.device.DeviceChoice;
import io.mpirma.internal.device.DeviceContext;
import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.device.DeviceRange;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.FakeCuda;
import io.mpirma.tests.rig.FakeCuda.Control;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What takes a second device, a driver that fails, or a look inside one: the stand-in. */
class CudaTest {
  private static final String ERROR = "CUDA_ERROR_ILLEGAL_ADDRESS";

  @BeforeAll
  static void needsTheStandIn() {
    assumeFalse(DevicePath.isOnGpu(), "a real driver cannot be told to fail");
  }

  @Test
  void theCallersContextStaysAndItsMemoryIsNotOurs() {
    DevicePath.CUDA_STAGED.run(
        2,
        world -> {
          int other = 1 - world.rank();
          FakeCuda.call("cuInit", 0);
          long context = ask("cuDevicePrimaryCtxRetain", other);
          FakeCuda.call("cuCtxPushCurrent_v2", context);
          long memory = ask("cuMemAlloc_v2", 8);
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 8)) {
            window.put(other, 0, Bytes.on(gpu, new byte[8]));
            assertThatIllegalArgumentException()
                .isThrownBy(() -> gpu.wrap(memory, 8))
                .withMessageContaining("it is on device " + other);
            assertThat(ask("cuCtxGetCurrent", 0)).isEqualTo(context).isNotEqualTo(gpu.context());
          }
          FakeCuda.call("cuMemFree_v2", memory);
          assertThat(ask("cuCtxPopCurrent_v2", 0)).isEqualTo(context);
          assertThat(ask("cuCtxGetCurrent", 0)).isZero();
          FakeCuda.call("cuDevicePrimaryCtxRelease_v2", other);
        });
  }

  @Test
  void aFullDeviceIsNamedAndAClosedWindowMakesRoom() {
    DevicePath.CUDA_DIRECT.run(
        2,
        world ->
            Control.CAPACITY.during(
                world,
                1,
                1000,
                () -> {
                  try (Device gpu = Device.open(world)) {
                    try (var _ = DeviceWindow.allocate(gpu, RmaElement.INT8, 600)) {
                      assertThatThrownBy(() -> DeviceWindow.allocate(gpu, RmaElement.INT8, 600))
                          .isInstanceOf(AllocationException.class)
                          .hasMessageContainingAll(
                              "rank 1", "600 bytes", "CUDA_ERROR_OUT_OF_MEMORY");
                    }
                    DeviceWindow.allocate(gpu, RmaElement.INT8, 600).close();
                  }
                }));
  }

  @Test
  void whereAHandleDoesNotOpenTheCopyIsStaged() {
    DevicePath.CUDA_DIRECT.run(
        2,
        world ->
            Control.HANDLES_FAIL.during(
                world,
                0,
                1,
                () -> {
                  int other = 1 - world.rank();
                  try (Device gpu = Device.open(world);
                      DeviceWindow<byte[]> window =
                          DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE)) {
                    assertThat(window.isDirect(other)).isEqualTo(world.rank() == 1);
                    window.put(other, 0, Bytes.on(gpu, Bytes.of(world.rank(), LARGE)));
                    world.barrier();
                    assertHolds(window.local(), Bytes.of(other, LARGE));
                  }
                }));
  }

  @Test
  void aDirectCopyNeedsNothingOfTheTargetsDriver() {
    DevicePath.CUDA_DIRECT.run(
        2,
        world -> {
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 1)) {
            Control.COPIES_FAIL.during(
                world,
                1,
                1,
                () -> {
                  world.barrier();
                  if (world.rank() == 0) {
                    window.put(1, 0, new byte[] {1});
                  }
                  world.barrier();
                });
            assertHolds(window.local(), new byte[] {(byte) world.rank()});
          }
        });
  }

  @Test
  void pinnedBuffersAreMadeOnceAndReused() {
    DevicePath.CUDA_STAGED.run(
        2,
        world -> {
          long before = FakeCuda.call("fake_pins");
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE);
              DeviceBuffer buffer = gpu.allocate(LARGE)) {
            for (int i = 0; i < 5; i++) {
              window.put(1 - world.rank(), 0, buffer);
              window.get(1 - world.rank(), 0, buffer);
            }
          }
          assertThat(FakeCuda.call("fake_pins") - before)
              .as("one to call, one to serve")
              .isBetween(1L, 2L);
        });
  }

  @Test
  void transfersThatAreOpenTogetherShareSixteenPinnedBuffers() {
    DevicePath.CUDA_DIRECT.run(
        1,
        _ -> {
          long before = FakeCuda.call("fake_pins");
          DeviceContext device = DeviceContext.open(new DeviceChoice(0, false));
          try (Arena arena = Arena.ofConfined()) {
            int piece = 1000;
            byte[] data = Bytes.of(1, 3 * piece);
            MemorySegment from = arena.allocateFrom(JAVA_BYTE, data);
            List<DeviceLoan> loans =
                Stream.generate(() -> new DeviceRange(device.allocate(data.length), 0, data.length))
                    .map(DeviceLoan::new)
                    .limit(40)
                    .toList();
            for (int at = 0; at < data.length; at += piece) {
              for (DeviceLoan loan : loans) {
                loan.write(from.address() + at, at, piece);
              }
            }
            loans.forEach(DeviceLoan::complete);
            loans.forEach(loan -> loan.hold("send"));
            MemorySegment to = arena.allocate(piece);
            for (int at = 0; at < data.length; at += piece) {
              for (DeviceLoan loan : loans) {
                loan.read(at, to.fill((byte) 0).address(), piece);
                assertThat(to.mismatch(from.asSlice(at, piece))).isEqualTo(-1);
              }
            }
            loans.forEach(loan -> loan.end(true));
          } finally {
            device.close();
          }
          assertThat(FakeCuda.call("fake_pins") - before).isBetween(1L, 16L);
        });
  }

  @Test
  void copiesThatFailUseUpNoPinnedMemory() {
    DevicePath.CUDA_DIRECT.run(
        1,
        world -> {
          long before = FakeCuda.call("fake_pins");
          byte[] data = Bytes.of(1, 8);
          try (Device gpu = Device.open(world);
              DeviceBuffer buffer = gpu.allocate(8)) {
            for (int i = 0; i < 40; i++) {
              Control.SYNCHRONIZES_FAIL.during(
                  world,
                  0,
                  1,
                  () ->
                      assertThatThrownBy(() -> buffer.copyFrom(MemorySegment.ofArray(data)))
                          .hasMessageContaining(ERROR));
            }
            buffer.copyFrom(MemorySegment.ofArray(data));
            assertHolds(buffer, data);
          }
          assertThat(FakeCuda.call("fake_pins") - before).isOne();
        });
  }

  @ParameterizedTest
  @CsvSource({"COPIES_FAIL, 0", "COPIES_FAIL, 1", "SYNCHRONIZES_FAIL, 0", "SYNCHRONIZES_FAIL, 1"})
  void aDriversErrorAtEitherEndReachesTheCallerByName(Control failure, int failing) {
    DevicePath.CUDA_STAGED.run(
        2,
        world -> {
          byte[] data = Bytes.of(1, LARGE);
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE);
              DeviceBuffer buffer = gpu.allocate(LARGE)) {
            failure.during(
                world,
                failing,
                1,
                () -> {
                  world.barrier();
                  if (world.rank() == 0) {
                    for (DeviceBuffer part : List.of(buffer.slice(0, 8), buffer)) {
                      assertThatThrownBy(() -> window.put(1, 0, part))
                          .isInstanceOf(RmaException.class)
                          .hasMessageContaining(ERROR);
                      assertThatThrownBy(() -> window.get(1, 0, part))
                          .isInstanceOf(RmaException.class)
                          .hasMessageContaining(ERROR);
                    }
                  }
                  world.barrier();
                });
            world.barrier();
            window.put(1 - world.rank(), 0, data);
            world.barrier();
            assertHolds(window.local(), data);
          }
        });
  }

  @Test
  void aPutThatFailedHalfWayDoesNotOverwriteLaterData() {
    DevicePath.CUDA_STAGED.run(
        2,
        world -> {
          byte[] later = Bytes.of(2, LARGE);
          try (Device gpu = Device.open(world);
              DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE);
              DeviceBuffer buffer = Bytes.on(gpu, Bytes.of(1, LARGE))) {
            if (world.rank() == 0) {
              // The third copy is the first that starts after pieces have gone.
              Control.COPIES_FAIL.during(
                  world,
                  0,
                  3,
                  () ->
                      assertThatThrownBy(() -> window.put(1, 0, buffer))
                          .hasMessageContaining(ERROR));
              window.fetchAdd(1, 0, new byte[1], new byte[1]); // It follows those pieces.
            }
            world.barrier();
            window.put(world.rank(), 0, later);
            world.barrier();
            window.get(1, 0, buffer);
            assertHolds(buffer, later);
          }
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"COPIES_FAIL", "SYNCHRONIZES_FAIL"})
  void aDriversErrorFailsOnlyItsOwnReceive(Control failure) {
    DevicePath.CUDA_DIRECT.run(
        1,
        world -> {
          try (Device gpu = Device.open(world);
              DeviceBuffer buffer = gpu.allocate(LARGE);
              ProgressEngine engine = ProgressEngine.start(world)) {
            for (int size : new int[] {8, LARGE}) {
              byte[] data = Bytes.of(size, size);
              failure.during(
                  world,
                  0,
                  1,
                  () -> {
                    CompletableFuture<Void> sent = engine.send(0, 0, data);
                    assertThatThrownBy(engine.receive(0, 0, buffer)::join)
                        .hasCauseInstanceOf(RmaException.class)
                        .hasMessageContaining(ERROR);
                    sent.join();
                  });
              CompletableFuture.allOf(engine.send(0, 0, data), engine.receive(0, 0, buffer)).join();
              assertHolds(buffer.slice(0, size), data);
            }
          }
        });
  }
}
