package io.mpirma.internal.window;

import java.lang.foreign.MemorySegment;

/** Checks on a caller's segment that the JDK would make, had MPI not been given its address. */
public final class Buffers {
  private Buffers() {}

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
}
