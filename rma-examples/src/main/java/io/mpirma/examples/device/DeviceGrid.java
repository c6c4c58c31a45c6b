package io.mpirma.examples.device;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import io.mpirma.examples.Heat;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import org.lwjgl.opencl.CL10;

/** The heat example's grid on an OpenCL device. Rows reach the host through pinned memory. */
public final class DeviceGrid implements Heat.Grid {
  /** The additions are in Java's order and may not be fused, so that the bits are Java's too. */
  private static final String KERNEL =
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

  private final Supplier<MemorySegment> pinnedRow;
  private final Queue queue;
  private final long kernel;
  private final int width;
  private long now;
  private long next;

  public DeviceGrid(Device device, double[] cells, int width) {
    this.pinnedRow = () -> device.pinned((long) width * Double.BYTES);
    this.queue = device.down();
    this.kernel = device.kernel(KERNEL, "update");
    this.width = width;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment values = arena.allocateFrom(JAVA_DOUBLE, cells);
      this.now = device.buffer(values.byteSize());
      this.next = device.buffer(values.byteSize());
      queue.write(now, 0, values).write(next, 0, values).finish();
    }
  }

  @Override
  public MemorySegment rowBuffer() {
    return pinnedRow.get();
  }

  @Override
  public void read(int row, MemorySegment into) {
    queue.read(now, row * into.byteSize(), into).finish();
  }

  @Override
  public void write(int row, MemorySegment from) {
    queue.write(now, row * from.byteSize(), from).finish();
  }

  @Override
  public void update(int first, int end) {
    if (first < end) {
      Device.check(CL10.clSetKernelArg1p(kernel, 0, now));
      Device.check(CL10.clSetKernelArg1p(kernel, 1, next));
      Device.check(CL10.clSetKernelArg1i(kernel, 2, width));
      queue.run(kernel, (long) first * width, (long) end * width);
    }
  }

  @Override
  public void advance() {
    long old = now;
    now = next;
    next = old;
  }
}
