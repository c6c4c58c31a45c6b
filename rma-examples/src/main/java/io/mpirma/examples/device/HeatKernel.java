package io.mpirma.examples.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.internal.quirk.StolenSignals;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.ToLongFunction;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.system.Configuration;

/** The heat example's stencil, as an OpenCL kernel on the context of a {@link Device}. */
@InheritableMustCall("close")
final class HeatKernel implements AutoCloseable {
  /** The additions are in Java's order and may not be fused, so that the bits are Java's too. */
  private static final String SOURCE =
      """
      #pragma OPENCL EXTENSION cl_khr_fp64 : enable
      #pragma OPENCL FP_CONTRACT OFF
      __kernel void update(__global const double *now, __global double *next, int width) {
        int i = get_global_id(0), column = i % width;
        if (column > 0 && column < width - 1) {
          next[i] = 0.25 * (now[i - width] + now[i + width] + now[i - 1] + now[i + 1]);
        }
      }
      """;

  static {
    Configuration.OPENCL_LIBRARY_NAME.set("libOpenCL.so.1"); // libOpenCL.so is for developers.
    Configuration.MEMORY_BACKEND.set("ffm"); // The default has the JVM warn about Unsafe.
    // Ranks that unpack LWJGL's native library to one folder collide, and it falls back to "./".
    try {
      Path folder = Files.createTempDirectory("mpi-rma-lwjgl");
      folder.toFile().deleteOnExit();
      folder.resolve("liblwjgl.so").toFile().deleteOnExit();
      Configuration.SHARED_LIBRARY_EXTRACT_PATH.set(folder.toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final int width;
  private final long queue;
  private final long program;
  private final long kernel;

  HeatKernel(Device gpu, int width) {
    long context = gpu.context();
    long device = deviceOf(gpu);
    StolenSignals signals = StolenSignals.prevent(); // LLVM replaces the JVM's signal handlers.
    try {
      long built = create(code -> CL10.clCreateProgramWithSource(context, SOURCE, code));
      check(CL10.clBuildProgram(built, device, "", null, 0));
      this.width = width;
      this.program = built;
      this.kernel = create(code -> CL10.clCreateKernel(built, "update", code));
      this.queue = create(code -> CL10.clCreateCommandQueue(context, device, 0, code));
    } finally {
      signals.restore();
    }
  }

  private static long deviceOf(Device gpu) {
    PointerBuffer device = BufferUtils.createPointerBuffer(1);
    check(
        CL10.clGetContextInfo(
            gpu.context(), CL10.CL_CONTEXT_DEVICES, device, BufferUtils.createPointerBuffer(1)));
    return device.get(0);
  }

  static boolean hasDoubles(Device gpu) {
    ByteBuffer names = BufferUtils.createByteBuffer(64 * 1024);
    check(
        CL10.clGetDeviceInfo(
            deviceOf(gpu), CL10.CL_DEVICE_EXTENSIONS, names, BufferUtils.createPointerBuffer(1)));
    return MemorySegment.ofBuffer(names).getString(0).contains("cl_khr_fp64");
  }

  /** Starts the next step of the rows from {@code first} up to {@code end}; it may be none. */
  void start(DeviceBuffer now, DeviceBuffer next, int first, int end) {
    if (first < end) {
      check(CL10.clSetKernelArg1p(kernel, 0, now.handle()));
      check(CL10.clSetKernelArg1p(kernel, 1, next.handle()));
      check(CL10.clSetKernelArg1i(kernel, 2, width));
      try (Arena arena = Arena.ofConfined()) {
        long range =
            arena
                .allocateFrom(JAVA_LONG, (long) first * width, (long) (end - first) * width)
                .address();
        check(
            CL10.nclEnqueueNDRangeKernel(queue, kernel, 1, range, range + Long.BYTES, 0, 0, 0, 0));
      }
      check(CL10.clFlush(queue));
    }
  }

  /** Starts a copy of all of {@code from}, which follows the kernels that have been started. */
  void copy(DeviceBuffer from, DeviceBuffer to, long offset) {
    check(
        CL10.nclEnqueueCopyBuffer(
            queue, from.handle(), to.handle(), 0, offset, from.byteSize(), 0, 0, 0));
  }

  void finish() {
    check(CL10.clFinish(queue));
  }

  @Override
  public void close() {
    CL10.clFinish(queue);
    CL10.clReleaseCommandQueue(queue);
    CL10.clReleaseKernel(kernel);
    CL10.clReleaseProgram(program);
  }

  private static void check(int code) {
    if (code != CL10.CL_SUCCESS) {
      throw new IllegalStateException("OpenCL error " + code);
    }
  }

  private static long create(ToLongFunction<IntBuffer> call) {
    IntBuffer code = BufferUtils.createIntBuffer(1);
    long object = call.applyAsLong(code);
    check(code.get(0));
    return object;
  }
}
