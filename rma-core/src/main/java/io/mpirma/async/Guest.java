package io.mpirma.async;

import java.util.function.BooleanSupplier;

/**
 * A thread other than the progress thread that may be running callbacks, because it waits for a
 * future or ends one. It is guarded by its ledger.
 */
final class Guest {
  /** Nothing stops a guest's callback from blocking, even on the close that waits for it. */
  private static final long PATIENCE_NANOS = 5_000_000_000L;

  private final Thread thread = Thread.currentThread();
  private final BooleanSupplier active;
  private boolean awaited;
  private long awaitedSince;

  Guest(BooleanSupplier active) {
    this.active = active;
  }

  boolean isActive() {
    return active.getAsBoolean();
  }

  boolean isCaller() {
    return thread.equals(Thread.currentThread());
  }

  boolean isWorthWaitingFor() {
    if (!isActive() || isCaller()) {
      return false;
    }
    if (!awaited) {
      awaited = true;
      awaitedSince = System.nanoTime();
    }
    return System.nanoTime() - awaitedSince < PATIENCE_NANOS;
  }
}
