package io.mpirma.internal.base;

import java.lang.System.Logger.Level;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits that cannot be judged: a healthy peer may take hours, so they warn once and go on. */
public final class Patience {
  public static final long WARN_NANOS = 10_000_000_000L;

  /** For a wait in a close, which try-with-resources may have begun. */
  public static final String MAY_HAVE_THROWN =
      "if this rank is closing because it threw, its exception is yet to be printed";

  private Patience() {}

  /** Polls until {@code done}; returns false if {@code closeTimeout} passes first. */
  public static boolean await(BooleanSupplier done, Supplier<String> whoWaitsForWhat) {
    long start = System.nanoTime();
    long limit = Settings.closeTimeoutNanos();
    if (poll(done, start, Math.min(limit, WARN_NANOS))) {
      return true;
    }
    if (limit > WARN_NANOS) {
      warn(
          whoWaitsForWhat.get()
              + " after 10 s, and goes on waiting. -Dio.mpirma.closeTimeout=SECONDS makes it give"
              + " up.");
    }
    return poll(done, start, limit);
  }

  /** Polls silently until {@code done}; returns false once {@code limit} has passed. */
  public static boolean poll(BooleanSupplier done, long startNanos, long limitNanos) {
    while (!done.getAsBoolean()) {
      long waited = System.nanoTime() - startNanos;
      if (waited >= limitNanos) {
        return false;
      }
      Backoff.pause(waited);
    }
    return true;
  }

  /** Polls until {@code done}, which only this process's own threads can hold up. */
  public static void poll(BooleanSupplier done) {
    poll(done, System.nanoTime(), Long.MAX_VALUE);
  }

  public static void warn(String message) {
    System.getLogger("io.mpirma").log(Level.WARNING, message);
  }
}
