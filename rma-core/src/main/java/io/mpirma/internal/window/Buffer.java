package io.mpirma.internal.window;

import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/**
 * The native memory behind a caller's data while another thread moves it: a native segment itself,
 * or a copy of heap memory, which could move.
 */
public final class Buffer {
  private final MemorySegment data;
  private long copy;

  public Buffer(MemorySegment data) {
    this.data = data;
  }

  /**
   * The checks on a caller's segment that the JDK would make, had MPI not been given its address.
   */
  public static void check(String call, MemorySegment segment, boolean written) {
    if (written && segment.isReadOnly()) {
      throw new IllegalArgumentException(call + " writes to its segment, which is read-only");
    }
    if (!segment.scope().isAlive()) {
      throw new IllegalStateException(call + " was given a segment whose arena is closed");
    }
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException(call + " was given a segment confined to another thread");
    }
  }

  public long bytes() {
    return data.byteSize();
  }

  /** The bytes that this buffer costs beside the caller's own. */
  public long cost() {
    return data.isNative() ? 0 : bytes();
  }

  /** The scope of the caller's memory, if that is used in place. */
  public Optional<MemorySegment.Scope> nativeScope() {
    return data.isNative() ? Optional.of(data.scope()) : Optional.empty();
  }

  /** Takes a snapshot of heap memory. */
  public void copyIn() {
    if (!data.isNative()) {
      MemorySegment.copy(data, 0, Memory.ALL, address(), bytes());
    }
  }

  public long address() {
    if (data.isNative()) {
      if (!data.scope().isAlive()) {
        throw new IllegalStateException("the arena of a pending request's segment was closed");
      }
      return data.address();
    }
    if (copy == 0) {
      copy = Memory.allocate(bytes());
    }
    return copy;
  }

  /** Brings what was written at {@link #address} into heap memory. */
  public void copyOut() {
    if (copy != 0) {
      MemorySegment.copy(Memory.ALL, copy, data, 0, bytes());
    }
  }

  public void free() {
    if (copy != 0) {
      Memory.free(copy);
      copy = 0;
    }
  }
}
