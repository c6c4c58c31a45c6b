package io.mpirma.internal.job;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Patience;
import java.util.Arrays;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The one progress thread of a process: a daemon that exists while it has a task. */
public final class Progress {
  /** Work that the thread polls. */
  public interface Task {
    /** Does what can be done now. Returns how many nanoseconds may pass until the next call. */
    long poll();

    /** {@link #poll} threw, and will not be called again. */
    void failed(Throwable cause);
  }

  private static final long HALT_NANOS = 1_000_000_000;
  private static final String BLOCKS =
      " would block the progress thread, which runs this callback; chain futures, or move the"
          + " work to another thread with thenRunAsync";

  private static final Object LOCK = new Object();
  private static volatile Task[] tasks = {};
  private static volatile @Nullable Thread thread;
  private static volatile boolean running;
  private static volatile long passes;

  /** A flag beside the thread's permit, which any lock that a task takes may use up. */
  private static volatile boolean woken;

  private static volatile boolean sleeping;

  private Progress() {}

  public static void add(Task task) {
    synchronized (LOCK) {
      Task[] more = new Task[tasks.length + 1];
      Arrays.setAll(more, i -> i < tasks.length ? tasks[i] : task);
      tasks = more;
      if (!running) {
        running = true;
        startThread();
      }
    }
    wake();
  }

  /** On return the task is not being polled, unless this is called from the task itself. */
  public static void remove(Task task) {
    synchronized (LOCK) {
      tasks = Arrays.stream(tasks).filter(other -> !other.equals(task)).toArray(Task[]::new);
    }
    awaitPass(Long.MAX_VALUE);
  }

  /** Drops every task, because the process is exiting. */
  static void halt() {
    synchronized (LOCK) {
      tasks = new Task[0];
    }
    awaitPass(HALT_NANOS);
  }

  private static void awaitPass(long limitNanos) {
    if (!isOwnThread()) {
      long seen = passes;
      wake();
      Patience.poll(() -> !running || passes != seen, System.nanoTime(), limitNanos);
    }
  }

  public static void wake() {
    woken = true; // Before `sleeping` is read, as the thread sets that before it reads this.
    Thread sleeper = thread;
    if (sleeping && sleeper != null) {
      LockSupport.unpark(sleeper);
    }
  }

  public static boolean isBusy() {
    return tasks.length > 0;
  }

  public static boolean isOwnThread() {
    return Thread.currentThread().equals(thread);
  }

  public static void refuseOnOwnThread(String call) {
    if (isOwnThread()) {
      throw new IllegalStateException(call + BLOCKS);
    }
  }

  /**
   * The thread is the one worker of a fork-join pool, since every {@code CompletableFuture} tells
   * such a pool before it blocks. Refusing turns a deadlock into an error, also for a future that
   * is not ours, such as the result of {@code allOf}.
   */
  private static void startThread() {
    ForkJoinPool pool =
        new ForkJoinPool(
            1,
            owner -> {
              ForkJoinWorkerThread worker =
                  ForkJoinPool.defaultForkJoinWorkerThreadFactory.newThread(owner);
              worker.setName("mpi-rma-progress");
              return worker;
            },
            (worker, cause) -> Patience.warn(worker.getName() + " failed: " + cause),
            false,
            1,
            1,
            1,
            _ -> {
              throw new RejectedExecutionException("waiting for a future" + BLOCKS);
            },
            1,
            TimeUnit.SECONDS);
    pool.execute(
        () -> {
          thread = Thread.currentThread();
          run();
          pool.shutdown();
        });
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only this thread writes the count of passes.
  private static void run() {
    while (tasks.length > 0 || !retire()) {
      woken = false;
      long sleep = Long.MAX_VALUE;
      for (Task task : tasks) {
        try {
          sleep = Math.min(sleep, task.poll());
        } catch (Throwable e) {
          remove(task);
          task.failed(e);
        }
      }
      passes++;
      Thread.interrupted(); // A callback's interrupt would turn every sleep into a spin.
      if (sleep == 0) {
        Backoff.yieldCore();
      } else if (tasks.length > 0) {
        sleeping = true;
        if (!woken) {
          LockSupport.parkNanos(sleep);
        }
        sleeping = false;
      }
    }
  }

  private static boolean retire() {
    synchronized (LOCK) {
      if (tasks.length == 0) {
        thread = null;
        running = false;
      }
      return !running;
    }
  }
}
