package io.mpirma.internal.progress;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The rule of back pressure: how many bytes may wait for their receiver. Past the limit a sender is
 * slowed, not stopped, since its receiver may be waiting for something that is behind them. So the
 * allowance grows at a steady rate while the receiver takes nothing, up to a hard limit. Beside a
 * slow receiver it exceeds the limit by no more than grows in that receiver's longest pause.
 *
 * <p>Any thread may call it. Times are those of {@link System#nanoTime}.
 */
public final class Allowance {
  private static final long HARD_LIMIT_BYTES = 4L << 30;

  private static final double BYTES_PER_NANO = (128 << 20) / 1e9;

  /** A sender that has not asked for this long was not being held back. */
  private static final long ASKING_NANOS = 10_000_000;

  private final long limit;
  // All bytes so far.
  private final AtomicLong admitted = new AtomicLong();
  private final AtomicLong released = new AtomicLong();

  private volatile long allowed;

  // Guarded by this: for how long senders have been refused with nothing taken, and when last.
  private long stalledNanos;
  private long lastAsked = System.nanoTime();

  public Allowance(long limit) {
    this.limit = limit;
    this.allowed = limit;
  }

  /**
   * Counts the bytes in, however many, if there is any room. If not, ask again every 1 ms or so.
   */
  public boolean tryHold(long bytes, long now) {
    while (true) {
      long before = admitted.get();
      long held = before - released.get();
      if (held >= allowed && held >= grow(now)) {
        return false;
      } else if (admitted.compareAndSet(before, before + bytes)) {
        return true;
      }
    }
  }

  /** The place in the queue of what comes now, for {@link #release}. */
  public long place() {
    return admitted.get();
  }

  /** Counts in bytes that cannot wait for room. */
  public void hold(long bytes) {
    admitted.addAndGet(bytes);
  }

  private synchronized long grow(long now) {
    long passed = Math.max(now - lastAsked, 0); // Another thread may have read the clock later.
    lastAsked += passed;
    stalledNanos += Math.min(passed, ASKING_NANOS);
    allowed = Math.clamp(limit + (long) (stalledNanos * BYTES_PER_NANO), allowed, HARD_LIMIT_BYTES);
    return allowed;
  }

  /**
   * The receiver has taken bytes that had that place. If less than half of what waits came after
   * them, they have passed the rest, and do not show that the rest is being taken.
   */
  public void release(long bytes, long place) {
    long gone = released.addAndGet(bytes);
    if (allowed > limit) {
      long all = admitted.get();
      synchronized (this) {
        if (2 * (all - place) >= all - gone) {
          stalledNanos = 0;
          allowed = all - gone < limit ? limit : allowed;
        }
      }
    }
  }

  public boolean isAtHardLimit() {
    return admitted.get() - released.get() >= HARD_LIMIT_BYTES;
  }

  /** For a message: the limit that holds just now. */
  @Override
  public String toString() {
    return isAtHardLimit()
        ? "hard limit of " + (HARD_LIMIT_BYTES >> 30) + " GiB"
        : "limit of " + (limit >> 20) + " MiB";
  }
}
