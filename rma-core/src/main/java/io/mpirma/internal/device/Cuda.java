package io.mpirma.internal.device;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;

/** CUDA's driver API, on the device's primary context, which CUDA's runtime shares. */
final class Cuda implements Driver {
  // From cuda.h.
  private static final int CU_STREAM_NON_BLOCKING = 1;
  private static final int CU_MEMHOSTALLOC_PORTABLE = 1;
  private static final int CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1;
  private static final int CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2;
  private static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
  private static final int CU_MEMORYTYPE_DEVICE = 2;

  private static final int NAME_BYTES = 256;

  /** Takes the contexts that are popped, from any thread. Nothing reads it. */
  private static final long POPPED = Memory.allocate(Long.BYTES);

  /** A context belongs to a carrier thread, which a virtual thread may leave between two calls. */
  private static final ExecutorService PLATFORM_THREADS =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("mpi-rma-cuda").factory());

  private final DriverLibrary library;
  private final Entry push;
  private final Entry pop;
  private final Entry copy;
  private final Entry synchronize;
  private final int ordinal;
  private final int device;
  private final long context;
  private final Deque<Runnable> releases = new ConcurrentLinkedDeque<>();

  Cuda(DeviceChoice wanted) {
    DriverLibrary cuda = Driver.load("libcuda.so.1");
    this.library = cuda;
    this.push = cuda.entry("cuCtxPushCurrent_v2");
    this.pop = cuda.entry("cuCtxPopCurrent_v2");
    this.copy = cuda.entry("cuMemcpyAsync");
    this.synchronize = cuda.entry("cuStreamSynchronize");
    check(cuda, "cuInit", (int) cuda.entry("cuInit").call(0));
    this.ordinal = wanted.among((int) ask(cuda, "cuDeviceGetCount", 0), "CUDA");
    this.device = (int) ask(cuda, "cuDeviceGet", ordinal);
    this.context = ask(cuda, "cuDevicePrimaryCtxRetain", device);
  }

  /** Calls a function that needs no context, and whose first parameter receives a number. */
  private static long ask(DriverLibrary cuda, String function, long argument) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      check(cuda, function, (int) cuda.entry(function).call(result.address(), argument));
      return result.get(JAVA_LONG, 0);
    }
  }

  private static void check(DriverLibrary cuda, String function, int code) {
    if (code != 0) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment name = arena.allocate(JAVA_LONG);
        boolean known = (int) cuda.entry("cuGetErrorName").call(code, name.address()) == 0;
        throw new RmaException(
            function
                + " failed with "
                + (known ? ALL.getString(name.get(JAVA_LONG, 0)) : "CUDA error " + code));
      }
    }
  }

  /** Leaves the caller's current context as it was. */
  private int inContext(IntSupplier call) {
    if (Thread.currentThread().isVirtual()) {
      try {
        return CompletableFuture.supplyAsync(() -> inContext(call), PLATFORM_THREADS).join();
      } catch (CompletionException e) {
        throw new RmaException(String.valueOf(e.getMessage()), e);
      }
    }
    check(library, push.name(), (int) push.call(context, 0, 0, 0, 0, 0));
    try {
      return call.getAsInt();
    } finally {
      pop.call(POPPED, 0, 0, 0, 0, 0);
    }
  }

  private int attempt(Entry function, long a, long b, long c, long d) {
    if (Thread.currentThread().isVirtual()) {
      return inContext(() -> (int) function.call(a, b, c, d, 0, 0));
    }
    // As inContext, without a lambda to allocate.
    check(library, push.name(), (int) push.call(context, 0, 0, 0, 0, 0));
    int code = (int) function.call(a, b, c, d, 0, 0);
    pop.call(POPPED, 0, 0, 0, 0, 0);
    return code;
  }

  private void call(Entry function, long a, long b, long c, long d) {
    check(library, function.name(), attempt(function, a, b, c, d));
  }

  private void release(String function, long object) {
    call(library.entry(function), object, 0, 0, 0);
  }

  /** As {@link #ask}, in the context. */
  private long make(String function, long first, long second) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      call(library.entry(function), result.address(), first, second, 0);
      return result.get(JAVA_LONG, 0);
    }
  }

  @Override
  public String describe() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(NAME_BYTES);
      check(
          library,
          "cuDeviceGetName",
          (int) library.entry("cuDeviceGetName").call(name.address(), NAME_BYTES, device));
      return "CUDA device " + ordinal + ", " + name.getString(0);
    }
  }

  @Override
  public long context() {
    return context;
  }

  @Override
  public long largestBlock() {
    return Long.MAX_VALUE;
  }

  @Override
  public long allocate(long bytes) {
    return make("cuMemAlloc_v2", bytes, 0);
  }

  @Override
  public void adopt(long handle, long bytes) {
    if ((int) make("cuPointerGetAttribute", CU_POINTER_ATTRIBUTE_MEMORY_TYPE, handle)
        != CU_MEMORYTYPE_DEVICE) {
      throw new RmaException("it is memory of the host");
    }
    int its = (int) make("cuPointerGetAttribute", CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, handle);
    if (its != ordinal) {
      throw new RmaException("it is on device " + its);
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment block = arena.allocate(JAVA_LONG, 2);
      call(
          library.entry("cuMemGetAddressRange_v2"),
          block.address(),
          block.address() + Long.BYTES,
          handle,
          0);
      long room = block.getAtIndex(JAVA_LONG, 0) + block.getAtIndex(JAVA_LONG, 1) - handle;
      if (bytes > room) {
        throw new RmaException("its block has only " + room + " bytes from there");
      }
    }
  }

  @Override
  public void free(long handle, boolean own) {
    if (own) {
      release("cuMemFree_v2", handle);
    }
  }

  @Override
  public long handleAt(long handle, long offset) {
    return handle + offset;
  }

  @Override
  public boolean overlap(long a, long offsetInA, long b, long offsetInB, long bytes) {
    return Math.abs(a + offsetInA - b - offsetInB) < bytes;
  }

  @Override
  public long pin(long bytes) {
    long address = make("cuMemHostAlloc", bytes, CU_MEMHOSTALLOC_PORTABLE);
    releases.push(() -> release("cuMemFreeHost", address));
    return address;
  }

  @Override
  public long newStream() {
    long stream = make("cuStreamCreate", CU_STREAM_NON_BLOCKING, 0);
    releases.push(() -> release("cuStreamDestroy_v2", stream));
    return stream;
  }

  @Override
  public void zero(long stream, long handle, long bytes) {
    call(library.entry("cuMemsetD8Async"), handle, 0, bytes, stream);
  }

  @Override
  public void write(long stream, long from, long handle, long offset, long bytes) {
    call(copy, handle + offset, from, bytes, stream);
  }

  @Override
  public void read(long stream, long handle, long offset, long to, long bytes) {
    call(copy, to, handle + offset, bytes, stream);
  }

  @Override
  public void copy(long stream, long from, long fromOffset, long to, long toOffset, long bytes) {
    call(copy, to + toOffset, from + fromOffset, bytes, stream);
  }

  @Override
  public void await(long stream) {
    call(synchronize, stream, 0, 0, 0);
  }

  @Override
  public long[] share(long handle) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment words = arena.allocate(JAVA_LONG, SHARE_WORDS);
      return attempt(library.entry("cuIpcGetMemHandle"), words.address(), handle, 0, 0) == 0
          ? words.toArray(JAVA_LONG)
          : new long[SHARE_WORDS];
    }
  }

  @Override
  public long openShared(long[] words) {
    Entry open = library.entry("cuIpcOpenMemHandle_v2");
    try (Arena arena = Arena.ofShared()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      MemorySegment handle = arena.allocateFrom(JAVA_LONG, words);
      int code =
          inContext(
              () -> open.callByValue(result.address(), handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
      return code == 0 ? result.get(JAVA_LONG, 0) : 0;
    }
  }

  @Override
  public void closeShared(long handle) {
    release("cuIpcCloseMemHandle", handle);
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
    check(
        library,
        "cuDevicePrimaryCtxRelease_v2",
        (int) library.entry("cuDevicePrimaryCtxRelease_v2").call(device));
  }
}
