package io.mpirma.internal.device;

import io.mpirma.internal.base.Uses;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;

/** A block of device memory. A close waits for no copy: the last one frees it. */
public final class DeviceMemory {
  enum Origin {
    OWN,
    WRAPPED,
    SHARED
  }

  public final DeviceContext device;
  public final long bytes;
  final long handle;

  private final Origin origin;
  private final Uses uses;

  @SuppressWarnings("methodref.receiver.bound") // Nothing closes it before it is constructed.
  DeviceMemory(DeviceContext device, long handle, long bytes, Origin origin) {
    this.device = device;
    this.handle = handle;
    this.bytes = bytes;
    this.origin = origin;
    this.uses = new Uses(this::free);
  }

  private void free() {
    try {
      if (origin == Origin.SHARED) {
        device.driver.closeShared(handle);
      } else {
        device.driver.free(handle, origin == Origin.OWN);
      }
    } finally {
      device.freed(this);
    }
  }

  /** Until {@link #release}, it is not freed. */
  public void hold(String call) {
    if (!uses.tryBegin()) {
      throw closed(call);
    }
  }

  boolean tryHold() {
    return uses.tryBegin();
  }

  public void release() {
    uses.end();
  }

  boolean isClosed() {
    return uses.isClosed();
  }

  public void checkOpen(String call) {
    if (uses.isClosed()) {
      throw closed(call);
    }
  }

  private static IllegalStateException closed(String call) {
    return new IllegalStateException(
        call + " on device memory whose buffer, window or device is closed");
  }

  public void close() {
    var _ = uses.close();
  }

  public long handleAt(long offset) {
    checkOpen("handle");
    return device.driver.handleAt(handle, offset);
  }

  void zero() {
    Staging staging = begin("allocate");
    try {
      if (bytes > 0) {
        device.driver.zero(staging.stream(), handle, bytes);
      }
    } finally {
      end(staging);
    }
  }

  /** Holds it, with staging, until {@link #end}. */
  private Staging begin(String call) {
    hold(call);
    try {
      return device.staging.takeForOneCall();
    } catch (RuntimeException | Error e) {
      release();
      throw e;
    }
  }

  private void end(Staging staging) {
    try {
      device.staging.endCall(staging);
    } finally {
      release();
    }
  }

  /** Complete on return. */
  public void transfer(String call, boolean write, long offset, MemorySegment host) {
    long size = host.byteSize();
    Staging staging = begin(call);
    try {
      if (size == 0) {
        return;
      } else if (!device.canLend(host) && write) {
        staging.write(host, 0, handle, offset, size);
      } else if (!device.canLend(host)) {
        staging.read(handle, offset, offset + size, host, 0, size);
      } else if (write) {
        device.driver.write(staging.stream(), host.address(), handle, offset, size);
      } else {
        device.driver.read(staging.stream(), handle, offset, host.address(), size);
      }
    } finally {
      end(staging);
      Reference.reachabilityFence(host);
    }
  }

  /** Complete on return. */
  public void copyTo(String call, long offset, DeviceMemory to, long toOffset, long size) {
    if (device.driver.overlap(handle, offset, to.handle, toOffset, size)) {
      throw new IllegalArgumentException(call + " between ranges of device memory that overlap");
    }
    to.hold(call);
    try {
      Staging staging = begin(call);
      try {
        if (size > 0) {
          device.driver.copy(staging.stream(), handle, offset, to.handle, toOffset, size);
        }
      } finally {
        end(staging);
      }
    } finally {
      to.release();
    }
  }
}
