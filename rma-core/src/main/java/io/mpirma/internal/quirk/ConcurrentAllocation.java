package io.mpirma.internal.quirk;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;

/**
 * Open MPI's {@code osc ucx} sets up its one UCX context without a lock as a window is allocated.
 * Version 5.0 does so for every window, and frees the context twice when two threads allocate at
 * once. MPICH crashes if another thread takes the context id that {@link ContextIds} has found
 * free. So a process makes one window or communicator at a time.
 */
public final class ConcurrentAllocation {
  private static final ReentrantLock TURN = new ReentrantLock();
  private static final long LONGEST_PAUSE_NANOS = 200_000_000;

  private ConcurrentAllocation() {}

  /**
   * Collective. Runs {@code make} under the lock; {@code max} gives the largest word of all ranks.
   * Ranks that each waited for the lock could deadlock, holding it for different windows. So they
   * only try it, and all give it back unless all have it.
   */
  public static <R> R inTurn(LongUnaryOperator max, Supplier<R> make) {
    for (long pause = 1_000_000; ; pause = Math.min(2 * pause, LONGEST_PAUSE_NANOS)) {
      try {
        if (max.applyAsLong(TURN.tryLock() ? 0 : 1) == 0) {
          Workarounds.note("a process allocates one window at a time");
          return make.get();
        }
      } finally {
        if (TURN.isHeldByCurrentThread()) {
          TURN.unlock();
        }
      }
      LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(pause));
      // Or the rank that wakes first would hold its lock until the last one does.
      long _ = max.applyAsLong(0);
    }
  }
}
