package io.mpirma.internal.device;

import io.mpirma.RmaException;

/**
 * Which of a driver's devices a rank takes.
 *
 * @param number the ordinal that the program named, or else the rank's place on its host
 */
public record DeviceChoice(int number, boolean named) {
  /** The ordinal, among so many devices. */
  int among(int count, String driver) {
    if (count == 0) {
      throw new NoDeviceException(driver + " has no device");
    }
    if (named && (number < 0 || number >= count)) {
      throw new RmaException(
          "it asked for device "
              + number
              + ", but sees "
              + driver
              + " devices 0 to "
              + (count - 1));
    }
    return number % count;
  }
}
