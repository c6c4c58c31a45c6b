package io.mpirma.internal.window;

import io.mpirma.internal.job.NetworkPoll;
import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Memory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The guard of a window's MPI calls, and their native memory. An operation holds a slot from its
 * first call to its flush; closing takes every slot for good. No thread owns a slot, so any number
 * of virtual threads can share them.
 */
final class Slots {
  /** A slot's buffer for arrays fits a core's cache, through which each piece passes twice. */
  private static final int STAGING_BYTES = 256 * 1024;

  /** On a network the pause at each piece's flush costs more than the cache saves. */
  private static final int NETWORK_STAGING_BYTES = 2 * 1024 * 1024;

  private static final int COUNT = 16;

  /** Two cache lines, which the CPU fetches in pairs. */
  private static final int SPACING = 128;

  private static final int STATE_STRIDE = SPACING / Integer.BYTES;
  private static final VarHandle STATE = MethodHandles.arrayElementVarHandle(int[].class);

  private final int[] states = new int[(COUNT + 1) * STATE_STRIDE];
  private final long scratch = Memory.allocate((long) COUNT * SPACING);
  private final long[] staging = new long[COUNT];
  private volatile boolean closed;

  /** Whether the progress thread polls the network for this window. */
  private final boolean polled;

  final int stagingBytes;

  Slots(boolean networked, boolean polled) {
    this.stagingBytes = networked ? NETWORK_STAGING_BYTES : STAGING_BYTES;
    this.polled = polled;
  }

  int claim() {
    int own = (int) Thread.currentThread().threadId() & (COUNT - 1);
    int slot = !closed && tryClaim(own) ? own : claimAnother(own);
    if (polled) {
      NetworkPoll.enter();
    }
    return slot;
  }

  private int claimAnother(int first) {
    long start = System.nanoTime();
    while (!closed) {
      for (int i = 1; i <= COUNT; i++) {
        int slot = (first + i) & (COUNT - 1);
        if (tryClaim(slot)) {
          return slot;
        }
      }
      Backoff.pause(System.nanoTime() - start);
    }
    throw new IllegalStateException("the window is closed");
  }

  private boolean tryClaim(int slot) {
    return (boolean) STATE.compareAndSet(states, (slot + 1) * STATE_STRIDE, 0, 1);
  }

  void release(int slot) {
    // Release: the next holder, or the closer, sees all that this one did.
    STATE.setRelease(states, (slot + 1) * STATE_STRIDE, 0);
    if (polled) {
      NetworkPoll.leave();
    }
  }

  /** The address of two words. */
  long scratch(int slot) {
    return scratch + (long) slot * SPACING;
  }

  long staging(int slot) {
    if (staging[slot] == 0) {
      staging[slot] = Memory.allocate(stagingBytes);
    }
    return staging[slot];
  }

  /** Waits for running operations, and refuses later ones. */
  void close() {
    closed = true;
    for (int i = 0; i < COUNT; i++) {
      int slot = i;
      Patience.poll(() -> tryClaim(slot));
    }
  }

  void free() {
    Memory.free(scratch);
    for (long buffer : staging) {
      Memory.free(buffer);
    }
  }
}
