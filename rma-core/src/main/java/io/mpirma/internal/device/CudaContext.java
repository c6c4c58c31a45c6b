package io.mpirma.internal.device;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A device's primary context, which CUDA's runtime shares, and the calls in it. Each leaves its
 * thread's current context and capture mode as they were.
 */
final class CudaContext {
  // From cuda.h.
  private static final int CUDA_ERROR_STUB_LIBRARY = 34;
  private static final int CUDA_ERROR_DEVICE_UNAVAILABLE = 46;
  private static final int CUDA_ERROR_NO_DEVICE = 100;
  private static final int CU_STREAM_CAPTURE_MODE_RELAXED = 2;

  private static final int NAME_BYTES = 256;

  /** Holds the thread's own capture mode during a call, and then takes the popped context. */
  private static final ThreadLocal<@Nullable MemorySegment> SCRATCH =
      ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(JAVA_LONG));

  /** A context belongs to a carrier thread, which a virtual thread may leave between two calls. */
  private static final ExecutorService PLATFORM_THREADS =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("mpi-rma-cuda").factory());

  final int ordinal;
  final long handle;

  private final DriverLibrary library;
  private final Entry push;
  private final Entry pop;
  private final Entry exchangeMode;
  private final int device;

  CudaContext(DeviceChoice wanted) {
    DriverLibrary cuda = Driver.load("libcuda.so.1");
    int started = (int) cuda.entry("cuInit").call(0);
    if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY) {
      throw new NoDeviceException(describe(cuda, "cuInit", started));
    }
    check(cuda, "cuInit", started);
    this.library = cuda;
    this.push = cuda.entry("cuCtxPushCurrent_v2");
    this.pop = cuda.entry("cuCtxPopCurrent_v2");
    this.exchangeMode = cuda.entry("cuThreadExchangeStreamCaptureMode");
    this.ordinal = wanted.among((int) askOutside(cuda, "cuDeviceGetCount", 0), "CUDA");
    this.device = (int) askOutside(cuda, "cuDeviceGet", ordinal);
    this.handle = askOutside(cuda, "cuDevicePrimaryCtxRetain", device);
  }

  /** As {@link #ask}, for a function that needs no context. */
  private static long askOutside(DriverLibrary cuda, String function, long argument) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      check(cuda, function, (int) cuda.entry(function).call(result.address(), argument));
      return result.get(JAVA_LONG, 0);
    }
  }

  private static void check(DriverLibrary cuda, String function, int code) {
    if (code != 0) {
      throw new RmaException(describe(cuda, function, code));
    }
  }

  private static String describe(DriverLibrary cuda, String function, int code) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(JAVA_LONG);
      boolean known = (int) cuda.entry("cuGetErrorName").call(code, name.address()) == 0;
      return function
          + " failed with "
          + (known ? ALL.getString(name.get(JAVA_LONG, 0)) : "CUDA error " + code)
          + (code == CUDA_ERROR_DEVICE_UNAVAILABLE
              ? "; in exclusive-process mode, run one rank on each device, or start NVIDIA's MPS"
              : "");
    }
  }

  Entry entry(String function) {
    return library.entry(function);
  }

  /**
   * While the program captures a graph, a synchronize or an allocation on any thread would break
   * that, unless the thread's mode is relaxed.
   */
  private MemorySegment enter() {
    MemorySegment scratch = Invariant.present(SCRATCH.get());
    check(library, push.name(), (int) push.call(handle, 0, 0, 0, 0, 0));
    scratch.set(JAVA_INT, 0, CU_STREAM_CAPTURE_MODE_RELAXED);
    exchangeMode.call(scratch.address(), 0, 0, 0, 0, 0);
    return scratch;
  }

  private void leave(MemorySegment scratch) {
    exchangeMode.call(scratch.address(), 0, 0, 0, 0, 0);
    pop.call(scratch.address(), 0, 0, 0, 0, 0);
  }

  private int within(IntSupplier call) {
    if (Thread.currentThread().isVirtual()) {
      try {
        return CompletableFuture.supplyAsync(() -> within(call), PLATFORM_THREADS).join();
      } catch (CompletionException e) {
        throw new RmaException(String.valueOf(e.getMessage()), e);
      }
    }
    MemorySegment scratch = enter();
    try {
      return call.getAsInt();
    } finally {
      leave(scratch);
    }
  }

  /** Returns whether it succeeded. */
  boolean attempt(String function, long... words) {
    Entry entry = entry(function);
    return within(() -> (int) entry.call(words)) == 0;
  }

  void call(String function, long... words) {
    Entry entry = entry(function);
    call(entry, () -> (int) entry.call(words));
  }

  void call(Entry function, IntSupplier call) {
    check(library, function.name(), within(call));
  }

  /** On a platform thread it allocates nothing. */
  void call(Entry function, long a, long b, long c, long d) {
    if (Thread.currentThread().isVirtual()) {
      call(function, () -> (int) function.call(a, b, c, d, 0, 0));
      return;
    }
    MemorySegment scratch = enter();
    int code = (int) function.call(a, b, c, d, 0, 0);
    leave(scratch);
    check(library, function.name(), code);
  }

  /** Calls a function whose first parameter receives a number. */
  long ask(String function, long first, long second) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      call(function, result.address(), first, second);
      return result.get(JAVA_LONG, 0);
    }
  }

  String deviceName() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(NAME_BYTES);
      call("cuDeviceGetName", name.address(), NAME_BYTES, device);
      return name.getString(0);
    }
  }

  void release() {
    Entry release = entry("cuDevicePrimaryCtxRelease_v2");
    check(library, release.name(), (int) release.call(device));
  }
}
