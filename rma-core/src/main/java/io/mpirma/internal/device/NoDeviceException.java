package io.mpirma.internal.device;

import io.mpirma.RmaException;

/** A driver is not installed, or has no device. Only then is the next driver tried. */
public final class NoDeviceException extends RmaException {
  private static final long serialVersionUID = 1;

  NoDeviceException(String message) {
    super(message);
  }
}
