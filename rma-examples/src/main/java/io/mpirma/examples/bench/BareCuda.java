package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/** The driver's own copy into rank 1's part of a window, and its synchronize, with no check. */
@InheritableMustCall("close")
final class BareCuda implements AutoCloseable {
  private final DriverLibrary cuda = DriverLibrary.load("libcuda.so.1");
  private final Entry copy = cuda.entry("cuMemcpyAsync");
  private final Entry synchronize = cuda.entry("cuStreamSynchronize");
  private final long stream;

  /** 0 on every rank but 0. */
  private final long target;

  /** Collective. The device's context is this thread's until the close. */
  BareCuda(Communicator world, Device gpu, DeviceBuffer local) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      MemorySegment handle = arena.allocate(JAVA_LONG, 8);
      check(cuda.entry("cuCtxPushCurrent_v2").call(gpu.context()));
      check(cuda.entry("cuStreamCreate").call(result.address(), 1));
      this.stream = result.get(JAVA_LONG, 0);
      check(cuda.entry("cuIpcGetMemHandle").call(handle.address(), local.handle()));
      world.broadcast(RmaElement.INT64, 1, handle);
      if (world.rank() == 0) {
        check(cuda.entry("cuIpcOpenMemHandle_v2").callByValue(result.address(), handle, 1));
      }
      this.target = world.rank() == 0 ? result.get(JAVA_LONG, 0) : 0;
    }
  }

  void put(long from, long bytes) {
    check(copy.call(target, from, bytes, stream, 0, 0));
    check(synchronize.call(stream, 0, 0, 0, 0, 0));
  }

  @Override
  public void close() {
    if (target != 0) {
      check(cuda.entry("cuIpcCloseMemHandle").call(target));
    }
    check(cuda.entry("cuStreamDestroy_v2").call(stream));
    try (Arena arena = Arena.ofConfined()) {
      check(cuda.entry("cuCtxPopCurrent_v2").call(arena.allocate(JAVA_LONG).address()));
    }
  }

  private static void check(long code) {
    if ((int) code != 0) {
      throw new IllegalStateException("CUDA error " + (int) code);
    }
  }
}
