package io.mpirma.device;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.device.DeviceMemory;
import io.mpirma.internal.device.DeviceRange;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.mustcall.qual.NotOwning;

/**
 * Bytes in a device's memory. It is no {@link MemorySegment}, so the CPU cannot be made to touch
 * it. Any thread may use it. Use after close throws {@link IllegalStateException}, and a driver's
 * error is an {@link RmaException} with its name.
 */
@InheritableMustCall("close")
public final class DeviceBuffer implements AutoCloseable {
  final DeviceRange range;
  private final boolean owner;

  DeviceBuffer(DeviceMemory memory, boolean owner) {
    this(new DeviceRange(memory, 0, memory.bytes), owner);
  }

  private DeviceBuffer(DeviceRange range, boolean owner) {
    this.range = range;
    this.owner = owner;
  }

  /** {@return its size} */
  public long byteSize() {
    return range.bytes();
  }

  /**
   * For the program's kernels.
   *
   * @return the {@code CUdeviceptr} or {@code cl_mem}
   * @throws IllegalStateException under OpenCL, for a slice that does not begin at 0
   */
  public long handle() {
    return range.memory().handleAt(range.offset());
  }

  /**
   * A view of part of it, which needs no close.
   *
   * @param offset its first byte
   * @param bytes its size
   * @return the view, which lasts as long as this buffer
   * @throws IndexOutOfBoundsException if it is not within this buffer
   */
  @SuppressWarnings("required.method.not.called") // A view owns nothing.
  public @NotOwning DeviceBuffer slice(long offset, long bytes) {
    range.memory().checkOpen("slice");
    return new DeviceBuffer(range.slice(offset, bytes), false);
  }

  /**
   * Copies a whole segment to the start of this buffer. Complete on return.
   *
   * @param source on the heap or off it
   * @throws IndexOutOfBoundsException if it is larger than this buffer
   */
  public void copyFrom(MemorySegment source) {
    Loan.check("copyFrom", source, false);
    Objects.checkFromIndexSize(0, source.byteSize(), byteSize());
    range.memory().transfer("copyFrom", true, range.offset(), source);
  }

  /**
   * Copies this whole buffer to the start of a segment. Complete on return.
   *
   * @param destination on the heap or off it
   * @throws IndexOutOfBoundsException if it is smaller than this buffer
   */
  public void copyTo(MemorySegment destination) {
    Loan.check("copyTo", destination, true);
    range.memory().transfer("copyTo", false, range.offset(), destination.asSlice(0, byteSize()));
  }

  /**
   * Frees it, once the copies under way have ended. A pending send still delivers its data, and a
   * pending receive fails. On a view it does nothing.
   */
  @Override
  public void close() {
    if (owner) {
      range.memory().close();
    }
  }

  /** {@return its size and device} */
  @Override
  public String toString() {
    return "DeviceBuffer[" + byteSize() + " bytes on " + range.memory().device + "]";
  }
}
