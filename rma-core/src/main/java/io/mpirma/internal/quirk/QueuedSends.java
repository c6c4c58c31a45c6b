package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.MpiLibrary;

/**
 * Once its shared memory is full, MPICH (5.0) starts one queued send at each call. If every call
 * tests all of them, a burst runs at a sixth of its rate.
 */
public final class QueuedSends {
  private QueuedSends() {}

  /** How many cheap calls should follow a test that has left so many sends under way. */
  public static int callsAfterTest(int sends) {
    return MpiLibrary.loaded().isOpenMpi() ? 0 : sends / 8;
  }
}
