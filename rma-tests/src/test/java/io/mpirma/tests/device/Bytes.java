package io.mpirma.tests.device;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.device.Device;
import io.mpirma.device.DeviceBuffer;
import java.lang.foreign.MemorySegment;
import java.util.Random;

/** Test data, and its way in and out of a device. */
final class Bytes {
  /** Several of the pinned buffers, and no multiple of anything. */
  static final int LARGE = 1_300_003;

  private Bytes() {}

  static byte[] of(int seed, int length) {
    // A period that is prime, so that a misplaced piece shows.
    byte[] period = new byte[4099];
    new Random(seed).nextBytes(period);
    byte[] bytes = new byte[length];
    for (int at = 0; at < length; at += period.length) {
      System.arraycopy(period, 0, bytes, at, Math.min(period.length, length - at));
    }
    return bytes;
  }

  static DeviceBuffer on(Device gpu, byte[] bytes) {
    DeviceBuffer buffer = gpu.allocate(bytes.length);
    buffer.copyFrom(MemorySegment.ofArray(bytes));
    return buffer;
  }

  static void assertHolds(DeviceBuffer buffer, byte[] expected) {
    byte[] held = new byte[(int) buffer.byteSize()];
    buffer.copyTo(MemorySegment.ofArray(held));
    assertSame(MemorySegment.ofArray(held), expected);
  }

  static void assertSame(MemorySegment actual, byte[] expected) {
    assertThat(actual.mismatch(MemorySegment.ofArray(expected)))
        .as("the first wrong byte")
        .isEqualTo(-1);
  }
}
