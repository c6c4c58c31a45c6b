package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.SendBuffer;
import io.mpirma.internal.device.DeviceLoan;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * What a send reads from a device. A driver's error is kept for the send's end, since the receiver
 * may still wait for blocks. From then on a read leaves its target as it was.
 */
final class DeviceSource implements SendBuffer {
  private final DeviceLoan loan;
  private @Nullable RmaException error;

  DeviceSource(DeviceLoan loan) {
    this.loan = loan;
  }

  @Nullable RmaException error() {
    return error;
  }

  @Override
  public long bytes() {
    return loan.bytes();
  }

  @Override
  public long fixedAddress() {
    return 0;
  }

  @Override
  public void read(long offset, long to, long bytes) {
    // An empty message must not fail: it is whole before its receiver could be told.
    if (error == null && bytes > 0) {
      try {
        loan.read(offset, to, bytes);
      } catch (RmaException e) {
        error = e;
      }
    }
  }

  @Override
  public void end(boolean reusable) {
    loan.end(reusable);
  }
}
