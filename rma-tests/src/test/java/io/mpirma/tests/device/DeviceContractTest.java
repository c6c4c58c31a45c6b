package io.mpirma.tests.device;

import static io.mpirma.tests.device.Bytes.LARGE;
import static io.mpirma.tests.device.Bytes.assertHolds;
import static io.mpirma.tests.device.Bytes.assertSame;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RangeException;
import io.mpirma.RmaElement;
import io.mpirma.async.Exchange;
import io.mpirma.async.ProgressEngine;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.device.DeviceWindow;
import io.mpirma.tests.rig.DevicePath;
import io.mpirma.tests.rig.Scratch;
import io.mpirma.tests.rig.Setup;
import io.mpirma.tests.rig.Threads;
import java.io.IOException;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * What holds under each driver and on each path. On two hosts, three ranks use both paths at once.
 */
@Tag(Setup.MATRIX)
@ParameterizedClass
@MethodSource("io.mpirma.tests.rig.DevicePath#available")
class DeviceContractTest {
  private static final int RANKS = 3;

  @Parameter DevicePath path;

  private interface Body extends Serializable {
    void run(Communicator world, Device gpu) throws Exception;
  }

  private void run(Body body) {
    path.run(
        RANKS,
        world -> {
          try (Device gpu = Device.open(world)) {
            body.run(world, gpu);
          }
        });
  }

  private static int next(Communicator world) {
    return (world.rank() + 1) % RANKS;
  }

  private static int previous(Communicator world) {
    return (world.rank() + RANKS - 1) % RANKS;
  }

  @Test
  void onlyCudaWithinAHostIsDirect() {
    DevicePath chosen = path;
    boolean real = DevicePath.isOnGpu();
    run(
        (world, gpu) -> {
          assertThat(gpu.isCuda()).isEqualTo(chosen.isCuda());
          assertThat(gpu.toString()).startsWith(chosen.isCuda() ? "CUDA" : "OpenCL");
          if (real) {
            assertThat(gpu.toString()).doesNotContain("a CPU", "stand-in");
          }
          try (Communicator host = world.splitByHost();
              DeviceWindow<int[]> window = DeviceWindow.allocate(gpu, RmaElement.INT32, 1)) {
            long[] beside = host.allGather(world.rank());
            assertThat(LongStream.range(0, RANKS).filter(it -> window.isDirect((int) it)).toArray())
                .containsExactly(
                    chosen == DevicePath.CUDA_DIRECT ? beside : new long[] {world.rank()});
          }
        });
  }

  @Test
  void aBufferStartsZeroedAndCopiesEveryKindOfSegment() {
    run(
        (_, gpu) -> {
          for (int size : new int[] {0, 1, 512 * 1024, LARGE}) {
            try (DeviceBuffer buffer = gpu.allocate(size);
                Arena arena = Arena.ofConfined()) {
              assertHolds(buffer, new byte[size]);
              MemorySegment pinned = gpu.allocatePinned(size);
              assertSame(pinned, new byte[size]);
              int seed = 0;
              for (MemorySegment host :
                  List.of(pinned, arena.allocate(size), Arena.ofAuto().allocate(size))) {
                byte[] data = Bytes.of(seed++, size);
                buffer.copyFrom(host.copyFrom(MemorySegment.ofArray(data)));
                buffer.copyTo(host.fill((byte) 0));
                assertSame(host, data);
                assertHolds(buffer, data);
              }
            }
          }
        });
  }

  @Test
  void aSliceIsAViewThatOwnsNothing() {
    run(
        (_, gpu) -> {
          try (DeviceBuffer buffer = gpu.allocate(6)) {
            DeviceBuffer slice = buffer.slice(1, 4).slice(1, 2);
            slice.copyFrom(MemorySegment.ofArray(new byte[] {7, 8}));
            slice.close();
            assertHolds(buffer, new byte[] {0, 0, 7, 8, 0, 0});
            assertThat(buffer.slice(0, 2).handle()).isEqualTo(buffer.handle());
            if (gpu.isCuda()) {
              assertThat(slice.handle()).isEqualTo(buffer.handle() + 2);
            } else {
              assertThatIllegalStateException()
                  .isThrownBy(slice::handle)
                  .withMessageContaining("offset 2");
            }
          }
        });
  }

  @Test
  void putsAndGetsOfEveryKindAreCompleteOnReturn() {
    run(
        (world, gpu) -> {
          for (int size : new int[] {0, 5, LARGE}) {
            byte[] data = Bytes.of(world.rank(), size);
            try (DeviceWindow<byte[]> window =
                    DeviceWindow.allocate(gpu, RmaElement.INT8, 3L * size + 2);
                DeviceBuffer buffer = Bytes.on(gpu, data);
                Arena arena = Arena.ofConfined()) {
              MemorySegment segment = arena.allocateFrom(JAVA_BYTE, data);
              window.put(next(world), 1, buffer);
              window.put(next(world), 1L + size, data);
              window.put(next(world), 1 + 2L * size, segment);
              world.barrier();

              byte[] expected = new byte[3 * size + 2];
              for (int i = 0; i < 3; i++) {
                System.arraycopy(Bytes.of(previous(world), size), 0, expected, 1 + i * size, size);
              }
              assertHolds(window.local(), expected);

              byte[] third = Bytes.of(next(world), size);
              window.get(previous(world), 1 + 2L * size, buffer);
              window.get(previous(world), 1, data);
              window.get(previous(world), 1L + size, segment);
              assertHolds(buffer, third);
              assertSame(MemorySegment.ofArray(data), third);
              assertSame(segment, third);
              window.get(world.rank(), 1, buffer);
              assertHolds(buffer, Bytes.of(previous(world), size));
            }
          }
        });
  }

  @Test
  void lengthsMayDifferAndIndicesCountElements() {
    run(
        (world, gpu) -> {
          try (DeviceWindow<double[]> window =
              DeviceWindow.allocate(gpu, RmaElement.FLOAT64, 2L * world.rank())) {
            assertThat(window.length()).isEqualTo(2L * world.rank());
            assertThat(window.length(2)).isEqualTo(4);
            assertThat(window.local().byteSize()).isEqualTo(16L * world.rank());
            window.put(2, world.rank() + 1L, new double[] {world.rank() + 0.5});
            window.fetchAdd(2, world.rank() + 1L, new double[] {0.25}, new double[1]);
            world.barrier();
            double[] all = new double[4];
            window.get(2, 0, all);
            assertThat(all).containsExactly(0, 0.75, 1.75, 2.75);
          }
        });
  }

  @Test
  void fetchAddHandsOutEachTicketOnceToThreadsOfBothKinds() {
    run(
        (world, gpu) -> {
          try (DeviceWindow<long[]> window = DeviceWindow.allocate(gpu, RmaElement.INT64, 1)) {
            long[] tickets = new long[20];
            for (Thread.Builder kind : List.of(Thread.ofPlatform(), Thread.ofVirtual())) {
              int first = kind instanceof Thread.Builder.OfVirtual ? 10 : 0;
              Threads.start(
                      kind,
                      2,
                      thread -> {
                        long[] previous = new long[1];
                        for (int i = 0; i < 5; i++) {
                          window.fetchAdd(0, 0, new long[] {1}, previous);
                          tickets[first + 5 * thread + i] = previous[0];
                        }
                      })
                  .join();
            }
            assertThat(
                    world.allGather(RmaElement.INT64, tickets).stream()
                        .flatMapToLong(LongStream::of)
                        .sorted()
                        .toArray())
                .isEqualTo(LongStream.range(0, 20L * RANKS).toArray());
          }
        });
  }

  @Test
  void aLongFetchAddReachesEveryElement() {
    run(
        (world, gpu) -> {
          int[] deltas = IntStream.range(0, 100_001).toArray();
          try (DeviceWindow<int[]> window =
              DeviceWindow.allocate(gpu, RmaElement.INT32, deltas.length)) {
            int[] previous = new int[deltas.length];
            window.put(next(world), 0, deltas);
            window.fetchAdd(next(world), 0, deltas, previous);
            assertThat(Arrays.mismatch(previous, deltas)).isEqualTo(-1);
            window.get(next(world), 0, previous);
            assertThat(Arrays.mismatch(previous, IntStream.of(deltas).map(it -> 2 * it).toArray()))
                .isEqualTo(-1);
          }
        });
  }

  @Test
  void virtualThreadsAllocateCopyAndSend() {
    run(
        (world, gpu) -> {
          try (DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 4000);
              ProgressEngine engine = ProgressEngine.start(world)) {
            Threads.start(
                    Thread.ofVirtual(),
                    4,
                    thread -> {
                      byte[] data = Bytes.of(thread, 1000);
                      try (DeviceBuffer out = Bytes.on(gpu, data);
                          DeviceBuffer in = gpu.allocate(1000)) {
                        window.put(next(world), 1000L * thread, out);
                        window.get(next(world), 1000L * thread, in);
                        assertHolds(in, data);
                        in.copyFrom(MemorySegment.ofArray(new byte[1000]));
                        CompletableFuture.allOf(
                                engine.send(next(world), thread, out),
                                engine.receive(previous(world), thread, in))
                            .join();
                        assertHolds(in, data);
                      }
                    })
                .join();
          }
        });
  }

  @Test
  void aTargetThatSleepsIsServed() throws IOException {
    Path flag = Scratch.file("flag");
    String name = flag.toString();
    Files.delete(flag);
    run(
        (world, gpu) -> {
          try (DeviceWindow<int[]> window = DeviceWindow.allocate(gpu, RmaElement.INT32, 1)) {
            world.barrier();
            if (world.rank() == 0) {
              for (int target = 1; target < RANKS; target++) {
                int[] seen = new int[1];
                window.put(target, 0, new int[] {40});
                window.fetchAdd(target, 0, new int[] {2}, seen);
                window.get(target, 0, seen);
                assertThat(seen).containsExactly(42);
              }
              Files.createFile(Path.of(name));
            }
            while (!Files.exists(Path.of(name))) {
              Thread.sleep(5);
            }
          }
        });
  }

  @Test
  void messagesGoBetweenDevicesAndHosts() {
    run(
        (world, gpu) -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (int size : new int[] {0, 4, LARGE}) {
              byte[] data = Bytes.of(world.rank(), size);
              byte[] expected = Bytes.of(previous(world), size);
              try (DeviceBuffer out = Bytes.on(gpu, data);
                  DeviceBuffer in = gpu.allocate(3L * size + 1)) {
                CompletableFuture<Void> sent =
                    CompletableFuture.allOf(
                        engine.send(next(world), 0, out),
                        engine.send(next(world), 1, data),
                        engine.send(next(world), 2, out),
                        engine.send(world.rank(), 3, out));
                MemorySegment host = gpu.allocatePinned(size);
                assertThat(engine.receive(previous(world), 0, in).join().length()).isEqualTo(size);
                engine.receive(previous(world), 1, in.slice(size, size)).join();
                engine.receive(previous(world), 2, host).join();
                engine.receive(world.rank(), 3, in.slice(2L * size, size)).join();
                sent.join();
                assertHolds(in.slice(0, size), expected);
                assertHolds(in.slice(size, size), expected);
                assertSame(host, expected);
                assertHolds(in.slice(2L * size, size + 1L), Arrays.copyOf(data, size + 1));
              }
            }
          }
        });
  }

  @Test
  void anExchangeSendsWhatItsBufferHoldsInEachRound() {
    run(
        (world, gpu) -> {
          try (DeviceBuffer band = gpu.allocate(2000);
              ProgressEngine engine = ProgressEngine.start(world);
              Exchange halos =
                  Exchange.builder(engine)
                      .send(next(world), 0, band.slice(0, 1000))
                      .receive(previous(world), 0, band.slice(1000, 1000))
                      .build()) {
            for (int round = 0; round < 3; round++) {
              band.copyFrom(MemorySegment.ofArray(Bytes.of(RANKS * round + world.rank(), 1000)));
              halos.start();
              halos.await();
              assertHolds(band.slice(1000, 1000), Bytes.of(RANKS * round + previous(world), 1000));
            }
          }
        });
  }

  @Test
  void aBadRankOrRangeIsRefusedWithNothingCopied() {
    run(
        (world, gpu) -> {
          int peer = next(world);
          try (DeviceWindow<int[]> window = DeviceWindow.allocate(gpu, RmaElement.INT32, 2);
              DeviceBuffer buffer = Bytes.on(gpu, Bytes.of(1, 8));
              ProgressEngine engine = ProgressEngine.start(world)) {
            int[] two = {1, 2};
            assertThatExceptionOfType(RangeException.class)
                .isThrownBy(() -> window.put(peer, 1, buffer))
                .withMessageContaining("rank " + peer);
            assertThatExceptionOfType(RangeException.class)
                .isThrownBy(() -> window.get(peer, -1, buffer));
            assertThatExceptionOfType(RangeException.class)
                .isThrownBy(() -> window.put(peer, Long.MAX_VALUE, two));
            assertThatExceptionOfType(RangeException.class)
                .isThrownBy(() -> window.fetchAdd(peer, 1, two, two));
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> window.fetchAdd(peer, 0, two, new int[1]));
            assertThatThrownBy(() -> window.put(RANKS, 0, two))
                .hasMessageContaining("rank " + RANKS);
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.put(peer, 0, buffer.slice(0, 3)));
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.get(peer, 0, MemorySegment.ofArray(two).asReadOnly()));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> buffer.slice(4, 5));
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> buffer.copyFrom(MemorySegment.ofArray(new byte[9])));
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> buffer.copyTo(MemorySegment.ofArray(new byte[7])));
            assertThatIllegalArgumentException().isThrownBy(() -> gpu.allocate(-1));

            engine.send(peer, 0, new byte[9]).join();
            assertThatThrownBy(engine.receive(previous(world), 0, buffer)::join)
                .hasCauseInstanceOf(IllegalArgumentException.class);
            engine.receive(previous(world), 0).join();
            world.barrier();
            assertHolds(window.local(), new byte[8]);
            assertHolds(buffer, Bytes.of(1, 8));
          }
        });
  }

  @Test
  void aCopyOntoItselfAndABufferOfAnotherDeviceAreRefused() {
    run(
        (world, gpu) -> {
          try (DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 8);
              Device other = Device.open(world);
              DeviceBuffer foreign = other.allocate(8)) {
            DeviceBuffer half = window.local().slice(0, 4);
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.put(world.rank(), 3, half))
                .withMessageContaining("overlap");
            window.put(world.rank(), 4, half);
            assertThatIllegalArgumentException()
                .isThrownBy(() -> window.put(next(world), 0, foreign))
                .withMessageContaining("another Device");
          }
        });
  }

  @Test
  void wrapTakesOnlyTheDevicesMemoryAndNeverFreesIt() {
    run(
        (_, gpu) -> {
          byte[] data = Bytes.of(1, 4096);
          try (DeviceBuffer theirs = gpu.allocate(4096);
              Arena arena = Arena.ofConfined()) {
            try (DeviceBuffer wrapped = gpu.wrap(theirs.handle(), 4096)) {
              wrapped.copyFrom(MemorySegment.ofArray(data));
            }
            assertHolds(theirs, data);
            assertThatIllegalArgumentException().isThrownBy(() -> gpu.wrap(theirs.handle(), 4097));
            for (long other :
                new long[] {
                  0,
                  8,
                  arena.allocate(64).address(),
                  gpu.allocatePinned(64).address(),
                  gpu.context()
                }) {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> gpu.wrap(other, 8))
                  .withMessageContaining("is not 8 bytes of memory on");
            }
          }
        });
  }

  @Test
  void everyRankLearnsWhoseRequestCannotBeMet() {
    run(
        (world, gpu) -> {
          boolean odd = world.rank() == 1;
          assertThatThrownBy(() -> DeviceWindow.allocate(gpu, RmaElement.INT8, odd ? 1L << 50 : 8))
              .isInstanceOf(AllocationException.class)
              .hasMessageContainingAll("rank 1", "ask for less");
          assertThatThrownBy(() -> DeviceWindow.allocate(gpu, RmaElement.INT8, odd ? -1 : 8))
              .isInstanceOf(AllocationException.class)
              .hasMessageContainingAll("rank 1", "-1");
          assertThatThrownBy(
                  () -> DeviceWindow.allocate(gpu, odd ? RmaElement.UINT8 : RmaElement.INT8, 8))
              .isInstanceOf(AllocationException.class)
              .hasMessageContainingAll("rank 1", "UINT8", "the same");
          assertThatThrownBy(() -> gpu.allocate(1L << 50))
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining(
                  gpu.isCuda() ? "CUDA_ERROR_OUT_OF_MEMORY" : "bytes in one allocation")
              .matches(e -> e.getMessage().contains("fewer ranks") == gpu.isCuda());
          assertThatThrownBy(() -> gpu.allocatePinned(1L << 50))
              .isInstanceOf(AllocationException.class)
              .hasMessageContaining(gpu.isCuda() ? "fewer ranks" : "bytes in one allocation");
          DeviceWindow.allocate(gpu, RmaElement.INT8, 8).close();
        });
  }

  @Test
  void whatIsClosedRefusesEveryCall() {
    run(
        (world, gpu) -> {
          MemorySegment host = MemorySegment.ofArray(new byte[8]);
          int peer = next(world);
          DeviceBuffer closed = gpu.allocate(8);
          DeviceBuffer slice = closed.slice(0, 4);
          closed.close();
          closed.close();
          DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 8);
          DeviceBuffer local = window.local();
          try (window;
              ProgressEngine engine = ProgressEngine.start(world)) {
            assertThatIllegalStateException().isThrownBy(closed::handle);
            assertThatIllegalStateException().isThrownBy(() -> slice.copyTo(host));
            assertThatIllegalStateException().isThrownBy(() -> window.put(peer, 0, closed));
            assertThatIllegalStateException().isThrownBy(() -> window.get(peer, 0, closed));
            assertThatIllegalStateException().isThrownBy(() -> engine.send(peer, 0, closed).join());
            assertThatIllegalStateException()
                .isThrownBy(() -> engine.receive(peer, 0, closed).join());
          }
          assertThatIllegalStateException().isThrownBy(() -> window.put(peer, 0, host));
          assertThatIllegalStateException().isThrownBy(window::local);
          assertThatIllegalStateException().isThrownBy(() -> local.copyFrom(host));

          DeviceBuffer left = gpu.allocate(8);
          MemorySegment pinned = gpu.allocatePinned(8);
          try (DeviceWindow<byte[]> late = DeviceWindow.allocate(gpu, RmaElement.INT8, 8)) {
            gpu.close();
            assertThatIllegalStateException().isThrownBy(() -> late.put(peer, 0, host));
          }
          assertThatIllegalStateException().isThrownBy(() -> left.copyTo(host));
          assertThatIllegalStateException().isThrownBy(() -> pinned.fill((byte) 1));
          assertThatIllegalStateException().isThrownBy(() -> gpu.allocate(8));
          assertThatIllegalStateException().isThrownBy(gpu::context);
          assertThatIllegalStateException()
              .isThrownBy(() -> DeviceWindow.allocate(gpu, RmaElement.INT8, 8));
        });
  }

  @Test
  void closingUnderPendingRequestsDeliversASendAndFailsAReceive() {
    run(
        (world, gpu) -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            List<CompletableFuture<?>> sends = new ArrayList<>();
            List<CompletableFuture<?>> receives = new ArrayList<>();
            byte[] data = Bytes.of(1, LARGE);
            try (gpu;
                DeviceBuffer buffer = Bytes.on(gpu, data);
                DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, LARGE)) {
              window.put(world.rank(), 0, buffer);
              for (DeviceBuffer memory : List.of(buffer, window.local())) {
                sends.add(engine.send(next(world), 0, memory));
                receives.add(engine.receive(previous(world), 1, memory));
              }
            }
            world.barrier();
            for (int size : new int[] {4, LARGE}) {
              MemorySegment host = MemorySegment.ofArray(new byte[LARGE]);
              engine.receive(previous(world), 0, host).join();
              assertSame(host, data);
              sends.add(engine.send(next(world), 1, new byte[size]));
            }
            for (CompletableFuture<?> receive : receives) {
              assertThatThrownBy(receive::join).hasCauseInstanceOf(IllegalStateException.class);
            }
            assertThat(engine.receive(previous(world), 1).join().data()).hasSize(4);
            assertThat(engine.receive(previous(world), 1).join().data()).hasSize(LARGE);
            sends.forEach(CompletableFuture::join);
          }
        });
  }

  @Test
  void closingAWindowUnderAnotherThreadsPutsEndsThem() {
    run(
        (world, gpu) -> {
          try (DeviceBuffer buffer = gpu.allocate(100_000)) {
            DeviceWindow<byte[]> window = DeviceWindow.allocate(gpu, RmaElement.INT8, 100_000);
            CountDownLatch started = new CountDownLatch(1);
            Threads putter =
                Threads.start(
                    Thread.ofPlatform(),
                    1,
                    _ -> {
                      while (true) {
                        window.put(next(world), 0, buffer);
                        started.countDown();
                      }
                    });
            started.await();
            window.close();
            assertThatIllegalStateException().isThrownBy(putter::joinOrRethrow);
          }
        });
  }
}
