package io.mpirma.examples.device;

import static org.lwjgl.opencl.CL10.CL_DEVICE_NAME;
import static org.lwjgl.opencl.CL10.CL_DEVICE_TYPE;
import static org.lwjgl.opencl.CL10.CL_DEVICE_TYPE_ALL;
import static org.lwjgl.opencl.CL10.CL_DEVICE_TYPE_CPU;
import static org.lwjgl.opencl.CL10.CL_DEVICE_TYPE_GPU;
import static org.lwjgl.opencl.CL10.CL_MAP_READ;
import static org.lwjgl.opencl.CL10.CL_MAP_WRITE;
import static org.lwjgl.opencl.CL10.CL_MEM_ALLOC_HOST_PTR;
import static org.lwjgl.opencl.CL10.CL_MEM_READ_WRITE;

import io.mpirma.Communicator;
import io.mpirma.examples.Refusal;
import io.mpirma.internal.quirk.StolenSignals;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.ToLongFunction;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.system.Configuration;
import org.lwjgl.system.MemoryUtil;

/** One OpenCL device with two queues. What it hands out is released when it closes. */
@InheritableMustCall("close")
public final class Device implements AutoCloseable {
  private final long id;
  private final long context;
  private final Queue down;
  private final Queue up;
  private final Deque<Runnable> releases = new ArrayDeque<>();

  private Device(long id) {
    this.id = id;
    PointerBuffer devices = BufferUtils.createPointerBuffer(1).put(0, id);
    long made =
        create(
            code ->
                CL10.nclCreateContext(0, 1, devices.address(), 0, 0, MemoryUtil.memAddress(code)));
    this.context = made;
    this.down = new Queue(create(code -> CL10.clCreateCommandQueue(made, id, 0, code)));
    this.up = new Queue(create(code -> CL10.clCreateCommandQueue(made, id, 0, code)));
  }

  /** Collective. Each rank picks by its rank within the host, among the accelerators if any. */
  public static Device open(Communicator world) {
    int rankOnHost;
    try (Communicator host = world.splitByHost()) {
      rankOnHost = host.rank();
    }
    // Drivers built on LLVM replace the JVM's signal handlers, as some MPIs do.
    StolenSignals signals = StolenSignals.prevent();
    try {
      List<Long> found = discover();
      if (Arrays.stream(world.allGather(found.size())).anyMatch(count -> count == 0)) {
        throw new Refusal(
            "--device needs an OpenCL device on every host; install your GPU's OpenCL driver, or"
                + " on Debian, for the CPU: apt-get install pocl-opencl-icd");
      }
      List<Long> accelerators =
          found.stream().filter(it -> (type(it) & CL_DEVICE_TYPE_CPU) == 0).toList();
      List<Long> choice = accelerators.isEmpty() ? found : accelerators;
      long id = choice.get(rankOnHost % choice.size());
      System.out.println("rank " + world.rank() + " uses " + describe(id));
      return new Device(id);
    } finally {
      signals.restore();
    }
  }

  /** The device's name and kind. */
  @Override
  public String toString() {
    return describe(id);
  }

  /** The queue for copies to the host, and for kernels. */
  public Queue down() {
    return down;
  }

  /** The queue for copies to the device. */
  public Queue up() {
    return up;
  }

  /** Device memory. */
  public long buffer(long bytes) {
    return buffer(CL_MEM_READ_WRITE, bytes);
  }

  /** Host memory that the driver has pinned, and mapped for as long as the device is open. */
  public MemorySegment pinned(long bytes) {
    long buffer = buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
    long access = CL_MAP_READ | CL_MAP_WRITE;
    long address =
        create(
            code ->
                CL10.nclEnqueueMapBuffer(
                    down.id(), buffer, 1, access, 0, bytes, 0, 0, 0, MemoryUtil.memAddress(code)));
    releases.push(
        () -> {
          check(CL10.nclEnqueueUnmapMemObject(down.id(), buffer, address, 0, 0, 0));
          down.finish();
        });
    return sized(address, bytes);
  }

  /** Compiles OpenCL C, and returns one of its kernels. */
  long kernel(String source, String name) {
    StolenSignals signals = StolenSignals.prevent();
    try {
      long program = create(code -> CL10.clCreateProgramWithSource(context, source, code));
      releases.push(() -> CL10.clReleaseProgram(program));
      check(CL10.clBuildProgram(program, id, "", null, 0));
      long kernel = create(code -> CL10.clCreateKernel(program, name, code));
      releases.push(() -> CL10.clReleaseKernel(kernel));
      return kernel;
    } finally {
      signals.restore();
    }
  }

  @Override
  public void close() {
    down.finish();
    up.finish();
    releases.forEach(Runnable::run);
    CL10.clReleaseCommandQueue(down.id());
    CL10.clReleaseCommandQueue(up.id());
    CL10.clReleaseContext(context);
  }

  static void check(int code) {
    if (code != CL10.CL_SUCCESS) {
      throw new IllegalStateException("OpenCL error " + code);
    }
  }

  private long buffer(long flags, long bytes) {
    long buffer = create(code -> CL10.clCreateBuffer(context, flags, bytes, code));
    releases.push(() -> CL10.clReleaseMemObject(buffer));
    return buffer;
  }

  @SuppressWarnings("restricted") // The driver has just mapped that many bytes.
  private static MemorySegment sized(long address, long bytes) {
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }

  private static long create(ToLongFunction<IntBuffer> call) {
    IntBuffer code = BufferUtils.createIntBuffer(1);
    long object = call.applyAsLong(code);
    check(code.get(0));
    return object;
  }

  private static List<Long> discover() {
    Configuration.OPENCL_LIBRARY_NAME.set("libOpenCL.so.1"); // libOpenCL.so is for developers.
    Configuration.MEMORY_BACKEND.set("ffm"); // The default has the JVM warn about Unsafe.
    List<Long> all = new ArrayList<>();
    extractPrivately();
    try {
      PointerBuffer platforms = BufferUtils.createPointerBuffer(64);
      PointerBuffer devices = BufferUtils.createPointerBuffer(64);
      IntBuffer count = BufferUtils.createIntBuffer(1);
      int platformCount = CL10.clGetPlatformIDs(platforms, count) == 0 ? count.get(0) : 0;
      for (int i = 0; i < platformCount; i++) {
        int code = CL10.clGetDeviceIDs(platforms.get(i), CL_DEVICE_TYPE_ALL, devices, count);
        for (int j = 0; code == 0 && j < count.get(0); j++) {
          all.add(devices.get(j));
        }
      }
    } catch (LinkageError _) {
      // There is no OpenCL loader, and so no device.
    }
    return all;
  }

  /** Ranks that unpack LWJGL's native library to one folder collide, and it falls back to "./". */
  private static void extractPrivately() {
    try {
      Path folder = Files.createTempDirectory("mpi-rma-lwjgl");
      folder.toFile().deleteOnExit();
      folder.resolve("liblwjgl.so").toFile().deleteOnExit();
      Configuration.SHARED_LIBRARY_EXTRACT_PATH.set(folder.toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long type(long id) {
    return info(id, CL_DEVICE_TYPE).getLong(0);
  }

  private static String describe(long id) {
    long type = type(id);
    String kind =
        (type & CL_DEVICE_TYPE_CPU) != 0
            ? "the CPU: its figures say nothing about GPUs"
            : (type & CL_DEVICE_TYPE_GPU) != 0 ? "a GPU" : "an accelerator";
    return MemorySegment.ofBuffer(info(id, CL_DEVICE_NAME)).getString(0).strip()
        + " ("
        + kind
        + ")";
  }

  private static ByteBuffer info(long id, int what) {
    ByteBuffer value = BufferUtils.createByteBuffer(1024);
    check(CL10.clGetDeviceInfo(id, what, value, BufferUtils.createPointerBuffer(1)));
    return value;
  }
}
