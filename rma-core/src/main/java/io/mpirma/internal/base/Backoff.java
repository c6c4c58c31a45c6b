package io.mpirma.internal.base;

import java.util.concurrent.locks.LockSupport;

/** Pauses between polls: spins briefly, then yields the core, then sleeps. */
public final class Backoff {
  private static final long SPIN_NANOS = 2_000;
  private static final long YIELD_NANOS = 300_000;
  private static final long LONGEST_SLEEP_NANOS = 1_000_000;

  private Backoff() {}

  /** Pauses once in a wait that has lasted {@code waitedNanos}. */
  public static void pause(long waitedNanos) {
    if (waitedNanos < SPIN_NANOS) {
      Thread.onSpinWait();
    } else if (waitedNanos < YIELD_NANOS) {
      yieldCore();
    } else {
      // An interrupt would turn every sleep into a spin; it is kept for the caller to see.
      boolean interrupted = Thread.interrupted();
      LockSupport.parkNanos(sleepNanos(waitedNanos));
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // With more ranks than cores, the peer needs this one.
  public static void yieldCore() {
    Thread.yield();
  }

  /** How long a poller may sleep, so that it adds only a small part to the wait; 0 at first. */
  public static long sleepNanos(long waitedNanos) {
    return waitedNanos < YIELD_NANOS ? 0 : Math.min(waitedNanos / 16, LONGEST_SLEEP_NANOS);
  }
}
