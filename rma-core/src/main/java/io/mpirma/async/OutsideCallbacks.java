package io.mpirma.async;

import io.mpirma.internal.base.Log;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * Callbacks that run outside a pass, on a thread that cancels a future, completes it or times it
 * out. A quiesce or close waits for them, but not for ever: nothing stops one from blocking, even
 * on that very close.
 */
final class OutsideCallbacks {
  private static final long LONGEST_WAIT_NANOS = 5_000_000_000L;

  private record Run(Thread thread, long start, boolean maySubmit) {}

  private final Queue<Run> running = new ConcurrentLinkedQueue<>();
  private final Set<Run> overdue = ConcurrentHashMap.newKeySet();
  private final AtomicLong ended = new AtomicLong();

  /** {@code maySubmit} is whether they may, should a close begin meanwhile. */
  boolean run(boolean maySubmit, BooleanSupplier callbacks) {
    Run run = new Run(Thread.currentThread(), System.nanoTime(), maySubmit);
    running.add(run);
    try {
      return callbacks.getAsBoolean();
    } finally {
      ended.incrementAndGet();
      running.remove(run);
      overdue.remove(run);
    }
  }

  boolean letsCallerSubmit() {
    return running.stream().anyMatch(run -> run.maySubmit() && isCallers(run));
  }

  /** How many a wait that began at {@code since} should still wait for. */
  int count(long since) {
    int count = 0;
    for (Run run : running) {
      long now = System.nanoTime();
      if (Math.min(now - run.start(), now - since) < LONGEST_WAIT_NANOS) {
        count += isCallers(run) ? 0 : 1;
      } else if (overdue.add(run)) {
        Log.warn("after 5 s, the engine no longer waits for the callback on " + run.thread());
      }
    }
    return count;
  }

  long ended() {
    return ended.get();
  }

  private static boolean isCallers(Run run) {
    return run.thread().equals(Thread.currentThread());
  }
}
