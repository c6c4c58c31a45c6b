package io.mpirma.device;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RmaException;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.device.DeviceChoice;
import io.mpirma.internal.device.DeviceContext;
import io.mpirma.internal.device.DeviceMemory;
import io.mpirma.internal.device.NoDeviceException;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * This rank's GPU, through CUDA's driver or else OpenCL; {@code -Dio.mpirma.device=cuda|opencl}
 * chooses. Any thread may use it, and its current CUDA context is left as it was.
 *
 * <p>The library runs no kernel. Finish your own, and your asynchronous copies, before you hand
 * their memory to it.
 */
@InheritableMustCall("close")
public final class Device implements AutoCloseable {
  final Group group;
  final DeviceContext context;
  final Resource resource;

  private Device(Group group, DeviceContext context) {
    this.group = group;
    this.context = context;
    this.resource =
        Resource.open(
            group,
            Collective.CLOSE_DEVICE,
            _ -> "Device",
            new Teardown() {
              @Override
              public void free() {
                context.close();
              }

              @Override
              public void abandon() {
                context.close();
              }
            });
  }

  /**
   * Collective. The world's ranks on a host take its devices in turn, whichever communicator each
   * passes.
   *
   * @param comm the ranks
   * @return this rank's device
   * @throws AllocationException on every rank, if one has no device, a driver refuses, or the
   *     drivers differ
   */
  public static Device open(Communicator comm) {
    Group group = Internals.membership(comm).intragroup(Collective.OPEN_DEVICE);
    return open(group, new DeviceChoice(group.placeOnHost(), false));
  }

  /**
   * Collective. Each rank names its own device.
   *
   * @param comm the ranks
   * @param ordinal from 0, among the devices that this rank can see
   * @return that device
   * @throws AllocationException on every rank, as {@link #open(Communicator)} does, and if one has
   *     no such device
   */
  public static Device open(Communicator comm, int ordinal) {
    Group group = Internals.membership(comm).intragroup(Collective.OPEN_DEVICE);
    return open(group, new DeviceChoice(ordinal, true));
  }

  @SuppressWarnings({
    "mustcall",
    "required.method.not.called",
    "type.argument"
  }) // The caller closes what is made.
  private static Device open(Group group, DeviceChoice wanted) {
    return group.collectively(
        Collective.OPEN_DEVICE, () -> new Device(group, openTogether(group, wanted)));
  }

  private static DeviceContext openTogether(Group group, DeviceChoice wanted) {
    DeviceContext context =
        group
            .consensus()
            .together(
                () -> {
                  if (!Environment.hasThreads()) {
                    throw new AllocationException(
                        "rank " + group.rank() + Environment.LACKS_THREADS);
                  }
                  try {
                    return DeviceContext.open(wanted);
                  } catch (NoDeviceException e) {
                    throw new AllocationException(
                        "rank %s has no device (%s); run it where there is a GPU and its driver, or install OpenCL for the CPU, as Debian's pocl-opencl-icd"
                            .formatted(group.rank(), String.valueOf(e.getMessage())),
                        e);
                  } catch (RmaException e) {
                    throw new AllocationException(
                        "rank " + group.rank() + " cannot use its device: " + e.getMessage(), e);
                  }
                },
                DeviceContext::close,
                AllocationException::new);
    long[] ranks =
        group
            .agreement()
            .max(context.isCuda() ? group.rank() : -1, context.isCuda() ? -1 : group.rank());
    if (ranks[0] >= 0 && ranks[1] >= 0) {
      context.close();
      throw new AllocationException(
          "rank %s has CUDA, but rank %s OpenCL; choose one for all with -Dio.mpirma.device"
              .formatted(ranks[0], ranks[1]));
    }
    return context;
  }

  /**
   * Allocates zeroed device memory.
   *
   * @param bytes its size
   * @return a buffer, which closes with this device at the latest
   * @throws AllocationException if the device has no room
   */
  public DeviceBuffer allocate(long bytes) {
    check("allocate", bytes);
    return new DeviceBuffer(allocateMemory(bytes), true);
  }

  DeviceMemory allocateMemory(long bytes) {
    try {
      return context.allocate(bytes);
    } catch (RmaException e) {
      throw noRoom(bytes, "device", e);
    }
  }

  /**
   * Allocates zeroed host memory that the driver has pinned, which it copies fastest.
   *
   * @param bytes its size
   * @return memory that lasts until this device closes
   * @throws AllocationException if the driver cannot pin so much
   */
  public MemorySegment allocatePinned(long bytes) {
    check("allocatePinned", bytes);
    try {
      return context.pin(bytes);
    } catch (RmaException e) {
      throw noRoom(bytes, "pinned", e);
    }
  }

  private AllocationException noRoom(long bytes, String kind, RmaException cause) {
    long largest = context.largestBlock();
    String cure =
        bytes > largest
            ? "in several buffers or windows: it allows " + largest + " bytes in one allocation"
            : "or run fewer ranks on each device";
    return new AllocationException(
        "rank %s cannot have %s bytes of %s memory on %s (%s); ask for less, %s"
            .formatted(
                group.rank(), bytes, kind, context, String.valueOf(cause.getMessage()), cure),
        cause);
  }

  /**
   * Makes a buffer of another library's memory, and never frees that. Keep it allocated until the
   * buffer's requests have completed.
   *
   * @param handle a {@code CUdeviceptr}, or a {@code cl_mem} of {@link #context}
   * @param bytes how much of it to use
   * @return the buffer
   * @throws IllegalArgumentException unless it is that many bytes of this device's memory
   */
  public DeviceBuffer wrap(long handle, long bytes) {
    check("wrap", bytes);
    try {
      return new DeviceBuffer(context.wrap(handle, bytes), true);
    } catch (RmaException e) {
      throw new IllegalArgumentException(
          "0x%x is not %s bytes of memory on %s: %s"
              .formatted(handle, bytes, context, String.valueOf(e.getMessage())),
          e);
    }
  }

  private void check(String call, long bytes) {
    resource.checkOpen(call, "device");
    if (bytes < 0) {
      throw new IllegalArgumentException(call + " of " + bytes + " bytes; a size is 0 or more");
    }
  }

  /**
   * {@return the {@code CUcontext}, which is the device's primary one, or the {@code cl_context}}
   */
  public long context() {
    return context.handle();
  }

  /** {@return whether the driver is CUDA's, and not OpenCL} */
  public boolean isCuda() {
    return context.isCuda();
  }

  /** Collective. Closes its buffers too; close its windows first. A second call does nothing. */
  @Override
  public void close() {
    resource.close();
  }

  /** {@return the driver, and the device's name} */
  @Override
  public String toString() {
    return context.toString();
  }
}
