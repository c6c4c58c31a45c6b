package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;

/**
 * The guard of a window's MPI calls, and their native memory. An operation holds a slot from its
 * first call to its flush; closing takes every slot for good. No thread owns a slot, so any number
 * of virtual threads can share them. A slot is known by its address.
 */
final class Slots {
  /**
   * Where a slot has three words for a scalar operation. Its first word says whether it is held.
   */
  static final int SCRATCH = 8;

  private static final int STAGING_ADDRESS = 32;

  /** A slot's buffer for arrays fits a core's cache, through which each piece passes twice. */
  private static final int STAGING_BYTES = 64 * 1024;

  /** On a network the pause at each piece's flush costs more than the cache saves. */
  private static final int NETWORK_STAGING_BYTES = 2 * 1024 * 1024;

  private static final int COUNT = 16;

  /** Two cache lines, which the CPU fetches in pairs. */
  private static final long SPACING = 128;

  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  final int stagingBytes;

  /** Left to the garbage collector, since a thread may try a slot at any time after the close. */
  private final MemorySegment slots = Arena.ofAuto().allocate(COUNT * SPACING, SPACING);

  private final long first = slots.address();

  private volatile boolean closed;

  Slots(boolean networked) {
    this.stagingBytes = networked ? NETWORK_STAGING_BYTES : STAGING_BYTES;
  }

  long claim() {
    long own = slot(Thread.currentThread().threadId());
    return !closed && tryClaim(own) ? own : claimAnother();
  }

  private long claimAnother() {
    long slot = claimAny();
    if (slot == 0) {
      long[] claimed = new long[1];
      Waiter.awaitLock(() -> (claimed[0] = claimAny()) != 0);
      slot = claimed[0];
    }
    return slot;
  }

  /** Returns 0 if all are held. */
  private long claimAny() {
    if (closed) {
      throw new IllegalStateException("the window is closed");
    }
    for (int i = 1; i <= COUNT; i++) {
      long slot = slot(Thread.currentThread().threadId() + i);
      if (tryClaim(slot)) {
        return slot;
      }
    }
    return 0;
  }

  private long slot(long number) {
    return first + (number & (COUNT - 1)) * SPACING;
  }

  private static boolean tryClaim(long slot) {
    return (boolean) LONGS.compareAndSet(ALL, slot, 0L, 1L);
  }

  void release(long slot) {
    try {
      LONGS.setRelease(
          ALL, slot, 0L); // The next holder, or the closer, sees all that this one did.
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  long staging(long slot) {
    if (ALL.get(JAVA_LONG, slot + STAGING_ADDRESS) == 0) {
      ALL.set(JAVA_LONG, slot + STAGING_ADDRESS, Memory.allocate(stagingBytes));
    }
    return ALL.get(JAVA_LONG, slot + STAGING_ADDRESS);
  }

  /** Waits for running operations, and refuses later ones. */
  void close() {
    closed = true;
    for (int i = 0; i < COUNT; i++) {
      long slot = slot(i);
      // After an error a slot may stay held, but then nothing is freed.
      Waiter.awaitLocally(() -> tryClaim(slot) || BrokenProtocol.exists());
    }
  }

  void reopen() {
    for (int i = 0; i < COUNT && closed; i++) {
      release(slot(i));
    }
    closed = false;
  }

  void free() {
    for (long at = STAGING_ADDRESS; at < slots.byteSize(); at += SPACING) {
      Memory.free(slots.get(JAVA_LONG, at));
    }
  }
}
