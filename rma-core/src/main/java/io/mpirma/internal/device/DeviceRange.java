package io.mpirma.internal.device;

import java.util.Objects;

/** Part of a block of device memory. */
public record DeviceRange(DeviceMemory memory, long offset, long bytes) {
  public DeviceRange slice(long from, long length) {
    Objects.checkFromIndexSize(from, length, bytes);
    return new DeviceRange(memory, offset + from, length);
  }
}
