package io.mpirma.internal.device;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.RmaException;
import io.mpirma.internal.base.Log;
import io.mpirma.internal.channel.ReceiveBuffer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Device memory that is read or written in pieces, from front to back. It is held from the first
 * piece, or from {@link #hold}, to the end; one thread at a time may use it, again and again.
 */
public final class DeviceLoan implements ReceiveBuffer {
  private final DeviceRange range;
  private final DeviceMemory memory;
  private boolean held;
  private @Nullable Staging kept;

  /** A write's, kept for {@link #complete}: the rest of the pieces must still be taken. */
  private @Nullable RmaException error;

  public DeviceLoan(DeviceRange range) {
    this.range = range;
    this.memory = range.memory();
  }

  /** Before it is read, which a close then does not prevent. */
  public DeviceLoan hold(String call) {
    memory.hold(call);
    held = true;
    return this;
  }

  /** Without staging that it can keep, each piece is a transfer of its own, with no overlap. */
  private void move(boolean write, long address, long offset, long bytes) {
    StagingPool pool = memory.device.staging;
    if (kept == null) {
      kept = pool.tryKeep();
    }
    Staging own = kept;
    Staging staging = own == null ? pool.takeForOneCall() : own;
    long at = range.offset() + offset;
    try {
      if (write) {
        staging.write(ALL, address, memory.handle, at, bytes);
      } else {
        long limit = own == null ? at + bytes : range.offset() + range.bytes();
        staging.read(memory.handle, at, limit, ALL, address, bytes);
      }
    } finally {
      if (own == null) {
        pool.endCall(staging);
      }
    }
  }

  @Override
  public long bytes() {
    return range.bytes();
  }

  @Override
  public long fixedAddress() {
    return 0;
  }

  @Override
  public void read(long offset, long to, long bytes) {
    move(false, to, offset, bytes);
  }

  @Override
  public void write(long from, long offset, long bytes) {
    held = held || memory.tryHold();
    if (!memory.isClosed() && error == null) {
      try {
        move(true, from, offset, bytes);
      } catch (RmaException e) {
        error = e;
      }
    }
  }

  @Override
  public void requireAlive() {
    memory.checkOpen("a pending request");
  }

  @Override
  public void complete() {
    RmaException first = error;
    finish();
    if (first != null) {
      throw first;
    }
    requireAlive();
  }

  private void finish() {
    Staging used = kept;
    boolean wasHeld = held;
    kept = null;
    held = false;
    error = null;
    try {
      if (used != null) {
        memory.device.staging.endKept(used);
      }
    } finally {
      if (wasHeld) {
        memory.release();
      }
    }
  }

  /** It writes no more: a target ends a broken put only at that origin's next call. */
  @Override
  public void end(boolean reusable) {
    if (kept != null) {
      kept.dropUnwritten();
    }
    try {
      finish();
    } catch (RmaException e) {
      Log.warn("a device's transfer had its outcome already, and then " + e.getMessage());
    }
  }
}
