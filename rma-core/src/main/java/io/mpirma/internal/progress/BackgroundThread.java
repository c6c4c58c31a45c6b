package io.mpirma.internal.progress;

import io.mpirma.internal.base.Log;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The daemon that runs passes while no thread of the program does. It lasts while there are tasks.
 */
final class BackgroundThread {
  private static final String NAME = "mpi-rma-progress";
  private static final long SHORTEST_REST_NANOS = 100_000;
  private static final long LONGEST_REST_NANOS = 1_000_000;

  private static final long NAP_NANOS = 10_000;

  private final Progress progress;
  private volatile @Nullable Thread thread;

  /** A flag beside the thread's permit, which any lock that a callback takes may use up. */
  private volatile boolean woken;

  private volatile boolean sleeping;

  /** Whether it is leaving the passes to a thread of the program, and since when. */
  private volatile boolean resting;

  private long restingSince;
  private long lastWork;
  private long lastPause;
  private long napsUntil = System.nanoTime();
  private boolean crowded;

  private BackgroundThread(Progress progress) {
    this.progress = progress;
  }

  /**
   * The thread is the one worker of a fork-join pool, since every {@code CompletableFuture} tells
   * such a pool before it blocks. Refusing turns a deadlock into an error, also for a future that
   * is not ours, such as the result of {@code allOf}.
   */
  static BackgroundThread start(Progress progress) {
    BackgroundThread background = new BackgroundThread(progress);
    ForkJoinPool pool =
        new ForkJoinPool(
            1,
            Worker::new,
            (_, cause) -> Log.warn(NAME + " failed: " + cause),
            false,
            1,
            1,
            1,
            _ -> {
              throw new RejectedExecutionException("waiting for a future" + Progress.WOULD_BLOCK);
            },
            1,
            TimeUnit.SECONDS);
    pool.execute(
        () -> {
          background.run();
          pool.shutdown();
        });
    return background;
  }

  private static final class Worker extends ForkJoinWorkerThread {
    Worker(ForkJoinPool pool) {
      super(pool);
    }
  }

  static boolean isCurrent() {
    return Thread.currentThread() instanceof Worker;
  }

  void wake(boolean urgent) {
    if (urgent) {
      resting = false;
    } else if (resting) {
      return; // It looks again when its rest is over.
    }
    woken = true; // Before `sleeping` is read, as the thread sets that before it reads this.
    Thread sleeper = thread;
    if (sleeping && sleeper != null) {
      LockSupport.unpark(sleeper);
    }
  }

  private void run() {
    Thread.currentThread().setName(NAME);
    thread = Thread.currentThread();
    while (progress.hasTasks() || !progress.retire()) {
      long nanos;
      try {
        nanos = turn(System.nanoTime());
      } catch (Throwable _) {
        // A task could not even record its failure, for want of heap. It tries again.
        nanos = LONGEST_REST_NANOS;
      }
      Thread.interrupted(); // A callback's interrupt is not kept.
      if (nanos > 0) {
        sleeping = true;
        if (!woken) {
          Waiter.sleep(nanos);
        }
        sleeping = false;
      }
    }
  }

  /**
   * While more work is likely: spins, and yields now and then. Beside a thread that computes, a
   * yield costs a whole time slice, while the scheduler lets a sleeper back at once. Returns how
   * long to sleep.
   */
  private long stayAwake(long now) {
    if (progress.isLeading(now) && now - lastPause < Waiter.spinNanos(crowded)) {
      Thread.onSpinWait();
      return 0;
    } else if (progress.isLeading(now) && now - napsUntil < 0) {
      return NAP_NANOS;
    }
    Waiter.sleep(0);
    long after = System.nanoTime();
    crowded = Waiter.isCrowded(after - now);
    lastPause = crowded ? lastPause : after;
    napsUntil = after - now > LONGEST_REST_NANOS ? after + 20 * (after - now) : napsUntil;
    return 0;
  }

  /** Returns how long to sleep. */
  private long turn(long now) {
    if (woken) {
      woken = false;
      lastWork = now;
    }
    if (progress.isDriven(now, SHORTEST_REST_NANOS)) {
      if (!resting) {
        resting = true;
        restingSince = now;
      }
      // Each waking takes a core from a waiter, so rests grow while the program keeps waiting.
      return Math.clamp((now - restingSince) / 8, SHORTEST_REST_NANOS, LONGEST_REST_NANOS);
    }
    resting = false; // Before the pass, which then sees whatever came without a waking.
    long due = progress.pass(now, SHORTEST_REST_NANOS);
    lastWork = due <= Progress.SOON ? now : lastWork;
    if (due == 0) {
      lastPause = now;
      return 0;
    }
    long backoff = Waiter.sleepAfter(now - lastWork);
    if (backoff == 0) {
      return stayAwake(now);
    }
    return backoff < LONGEST_REST_NANOS ? Math.min(due, backoff) : due;
  }
}
