package io.mpirma.internal.device;

import static io.mpirma.internal.device.OpenClErrors.check;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary;
import io.mpirma.internal.ffi.DriverLibrary.Entry;
import io.mpirma.internal.ffi.Libc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.LongStream;

/** OpenCL 1.2, on a context of one device. */
final class OpenCl implements Driver {
  // From cl.h.
  private static final long CL_DEVICE_TYPE_CPU = 2;
  private static final long CL_DEVICE_TYPE_GPU = 4;
  private static final long CL_DEVICE_TYPE_ALL = 0xffffffffL;
  private static final long CL_DEVICE_TYPE = 0x1000;
  private static final long CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010;
  private static final long CL_DEVICE_NAME = 0x102b;
  private static final long CL_MEM_READ_WRITE = 1;
  private static final long CL_MEM_ALLOC_HOST_PTR = 16;
  private static final long CL_MAP_READ_AND_WRITE = 3;
  private static final long CL_MEM_SIZE = 0x1102;
  private static final long CL_MEM_CONTEXT = 0x1106;

  private static final String SHARES_NOTHING = "OpenCL shares no memory between processes";

  private static final int MOST_DEVICES = 64;
  private static final int INFO_BYTES = 1024;

  private final DriverLibrary library;
  private final Entry write;
  private final Entry read;
  private final Entry copy;
  private final long device;
  private final long context;
  private final OpenClQueue queue;
  private final Arena streams = Arena.ofAuto();
  private final Deque<Runnable> releases = new ConcurrentLinkedDeque<>();

  OpenCl(DeviceChoice wanted) {
    DriverLibrary cl = Driver.load("libOpenCL.so.1");
    this.library = cl;
    this.write = cl.entry("clEnqueueWriteBuffer");
    this.read = cl.entry("clEnqueueReadBuffer");
    this.copy = cl.entry("clEnqueueCopyBuffer");
    long[] all =
        LongStream.of(list(cl.entry("clGetPlatformIDs")))
            .flatMap(
                platform ->
                    LongStream.of(list(cl.entry("clGetDeviceIDs"), platform, CL_DEVICE_TYPE_ALL)))
            .toArray();
    long[] choice = preferred(cl, all);
    this.device = choice[wanted.among(choice.length, "OpenCL")];
    try (Arena arena = Arena.ofConfined()) {
      this.context =
          make(
              cl.entry("clCreateContext"),
              0,
              1,
              arena.allocateFrom(JAVA_LONG, device).address(),
              0,
              0);
    }
    this.queue = new OpenClQueue(cl, make(cl.entry("clCreateCommandQueue"), context, device, 0));
  }

  /**
   * The GPUs, or else the accelerators, or else the CPUs. Intel lists its FPGA emulator as an
   * accelerator, and first.
   */
  private static long[] preferred(DriverLibrary cl, long[] all) {
    long[] gpus = LongStream.of(all).filter(it -> hasType(cl, it, CL_DEVICE_TYPE_GPU)).toArray();
    long[] others = LongStream.of(all).filter(it -> !hasType(cl, it, CL_DEVICE_TYPE_CPU)).toArray();
    return gpus.length > 0 ? gpus : others.length > 0 ? others : all;
  }

  private static long[] append(long[] words, long... more) {
    return LongStream.concat(LongStream.of(words), LongStream.of(more)).toArray();
  }

  /** Calls a function whose last parameters receive a list. An empty one is an error to OpenCL. */
  private static long[] list(Entry function, long... words) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment items = arena.allocate(JAVA_LONG, MOST_DEVICES);
      MemorySegment count = arena.allocate(JAVA_INT);
      int code = (int) function.call(append(words, MOST_DEVICES, items.address(), count.address()));
      return Arrays.copyOf(
          items.toArray(JAVA_LONG), code == 0 ? Math.min(MOST_DEVICES, count.get(JAVA_INT, 0)) : 0);
    }
  }

  /** Calls a function that returns an object, and whose last parameter receives a code. */
  private static long make(Entry function, long... words) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment code = arena.allocate(JAVA_INT);
      long object = function.call(append(words, code.address()));
      check(function, code.get(JAVA_INT, 0));
      return object;
    }
  }

  private static MemorySegment info(Entry function, long object, long what) {
    MemorySegment value = Arena.ofAuto().allocate(INFO_BYTES, Long.BYTES);
    check(function, function.call(object, what, INFO_BYTES, value.address(), 0));
    return value;
  }

  private static boolean hasType(DriverLibrary cl, long device, long type) {
    return (info(cl.entry("clGetDeviceInfo"), device, CL_DEVICE_TYPE).get(JAVA_LONG, 0) & type)
        != 0;
  }

  private void call(String function, long... words) {
    Entry entry = library.entry(function);
    check(entry, entry.call(words));
  }

  @Override
  public String describe() {
    return "OpenCL device "
        + info(library.entry("clGetDeviceInfo"), device, CL_DEVICE_NAME).getString(0).strip()
        + (hasType(library, device, CL_DEVICE_TYPE_CPU) ? " (a CPU)" : "");
  }

  @Override
  public long context() {
    return context;
  }

  @Override
  public long largestBlock() {
    return info(library.entry("clGetDeviceInfo"), device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        .get(JAVA_LONG, 0);
  }

  @Override
  public long allocate(long bytes) {
    return make(library.entry("clCreateBuffer"), context, CL_MEM_READ_WRITE, bytes, 0);
  }

  /**
   * OpenCL's loader follows a handle without a check. Each object begins with its driver's table of
   * functions, so that is compared first.
   */
  @Override
  public void adopt(long handle, long bytes) {
    if (!Libc.wordAt(handle).equals(Libc.wordAt(context))) {
      throw new RmaException("it is no object of this device's driver");
    }
    Entry about = library.entry("clGetMemObjectInfo");
    if (info(about, handle, CL_MEM_CONTEXT).get(JAVA_LONG, 0) != context) {
      throw new RmaException("it belongs to another context; make it on context()");
    }
    long size = info(about, handle, CL_MEM_SIZE).get(JAVA_LONG, 0);
    if (bytes > size) {
      throw new RmaException("it has only " + size + " bytes");
    }
    call("clRetainMemObject", handle);
  }

  @Override
  public void free(long handle, boolean own) {
    call("clReleaseMemObject", handle);
  }

  @Override
  public long handleAt(long handle, long offset) {
    if (offset != 0) {
      throw new IllegalStateException(
          "OpenCL has no handle for a slice at offset "
              + offset
              + "; give the kernel the whole buffer's, and the offset");
    }
    return handle;
  }

  @Override
  public boolean overlap(long a, long offsetInA, long b, long offsetInB, long bytes) {
    return a == b && Math.abs(offsetInA - offsetInB) < bytes;
  }

  @Override
  public long pin(long bytes) {
    long buffer =
        make(
            library.entry("clCreateBuffer"),
            context,
            CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
            bytes,
            0);
    releases.push(() -> free(buffer, true));
    long address =
        make(
            library.entry("clEnqueueMapBuffer"),
            queue.handle,
            buffer,
            1,
            CL_MAP_READ_AND_WRITE,
            0,
            bytes,
            0,
            0,
            0);
    releases.push(
        () -> {
          call("clEnqueueUnmapMemObject", queue.handle, buffer, address);
          call("clFinish", queue.handle);
        });
    return address;
  }

  @Override
  public long newStream() {
    return streams.allocate(OpenClQueue.STREAM_BYTES, Long.BYTES).address();
  }

  @Override
  public void zero(long stream, long handle, long bytes) {
    try (Arena arena = Arena.ofConfined()) { // The call copies the pattern.
      long pattern = arena.allocate(1).address();
      queue.start(stream, library.entry("clEnqueueFillBuffer"), handle, pattern, 1, 0, bytes);
    }
  }

  @Override
  public void write(long stream, long from, long handle, long offset, long bytes) {
    queue.start(stream, write, handle, 0, offset, bytes, from);
  }

  @Override
  public void read(long stream, long handle, long offset, long to, long bytes) {
    queue.start(stream, read, handle, 0, offset, bytes, to);
  }

  @Override
  public void copy(long stream, long from, long fromOffset, long to, long toOffset, long bytes) {
    queue.start(stream, copy, from, to, fromOffset, toOffset, bytes);
  }

  @Override
  public void await(long stream) {
    queue.await(stream);
  }

  @Override
  public long[] share(long handle) {
    throw new RmaException(SHARES_NOTHING);
  }

  @Override
  public long openShared(long[] words) {
    throw new RmaException(SHARES_NOTHING);
  }

  @Override
  public void closeShared(long handle) {}

  @Override
  public void close() {
    releases.forEach(Runnable::run);
    call("clReleaseCommandQueue", queue.handle);
    call("clReleaseContext", context);
  }
}
