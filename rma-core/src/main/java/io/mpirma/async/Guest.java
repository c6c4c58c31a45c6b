package io.mpirma.async;

import io.mpirma.internal.base.Patience;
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
  private final boolean maySubmit;
  private boolean awaited;
  private long awaitedSince;
  private boolean givenUp;

  Guest(BooleanSupplier active, boolean maySubmit) {
    this.active = active;
    this.maySubmit = maySubmit;
  }

  boolean isActive() {
    return active.getAsBoolean();
  }

  /** Whether the calling thread is this guest, and may submit during a close. */
  boolean vouchesForCaller() {
    return maySubmit && isCaller();
  }

  /** The first call that finds it active starts its time. */
  boolean isWorthWaitingFor() {
    if (givenUp || !isActive() || isCaller()) {
      return false;
    }
    if (!awaited) {
      awaited = true;
      awaitedSince = System.nanoTime();
    } else if (System.nanoTime() - awaitedSince > PATIENCE_NANOS) {
      givenUp = true;
      Patience.warn(
          "after 5 s, the engine no longer waits for the callback that runs on " + thread);
    }
    return !givenUp;
  }

  private boolean isCaller() {
    return thread.equals(Thread.currentThread());
  }
}
