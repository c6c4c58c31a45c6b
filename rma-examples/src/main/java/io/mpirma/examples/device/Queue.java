package io.mpirma.examples.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.lwjgl.opencl.CL10;

/** An in-order OpenCL queue. Copies take native segments, and return before they are done. */
public record Queue(long id) {
  public Queue write(long buffer, long offset, MemorySegment from) {
    Device.check(
        CL10.nclEnqueueWriteBuffer(
            id, buffer, 0, offset, from.byteSize(), from.address(), 0, 0, 0));
    return flush();
  }

  public Queue read(long buffer, long offset, MemorySegment into) {
    Device.check(
        CL10.nclEnqueueReadBuffer(id, buffer, 0, offset, into.byteSize(), into.address(), 0, 0, 0));
    return flush();
  }

  /** Starts a one-dimensional kernel on the items from {@code first} up to {@code end}. */
  void run(long kernel, long first, long end) {
    try (Arena arena = Arena.ofConfined()) {
      long range = arena.allocateFrom(JAVA_LONG, first, end - first).address();
      Device.check(
          CL10.nclEnqueueNDRangeKernel(id, kernel, 1, range, range + Long.BYTES, 0, 0, 0, 0));
    }
    flush();
  }

  /** Waits for all that is queued. */
  public void finish() {
    Device.check(CL10.clFinish(id));
  }

  private Queue flush() {
    Device.check(CL10.clFlush(id));
    return this;
  }
}
