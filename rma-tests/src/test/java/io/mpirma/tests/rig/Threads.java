package io.mpirma.tests.rig;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Threads inside a rank, whose failures reach the test. */
public final class Threads {
  /** The work of the thread with a given number. */
  public interface Work {
    void run(int thread) throws Exception;
  }

  private final List<FutureTask<Boolean>> tasks = new ArrayList<>();

  private Threads() {}

  public static Threads start(Thread.Builder kind, int count, Work work) {
    Threads threads = new Threads();
    for (int i = 0; i < count; i++) {
      int thread = i;
      FutureTask<Boolean> task =
          new FutureTask<>(
              () -> {
                work.run(thread);
                return true;
              });
      threads.tasks.add(task);
      kind.start(task);
    }
    return threads;
  }

  public static void run(int count, Work work) throws ExecutionException, InterruptedException {
    start(Thread.ofPlatform(), count, work).join();
  }

  public void join() throws ExecutionException, InterruptedException {
    for (FutureTask<Boolean> task : tasks) {
      task.get();
    }
  }

  /** Throws the first thread's own exception, without a wrapper. */
  public void joinOrRethrow() throws Exception {
    try {
      join();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }

  /** The fewest heap bytes that a run of {@code work} allocates, as the JIT gets to it. */
  public static long leastAllocation(Runnable work) {
    ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 200 && least > 0; i++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      work.run();
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    return least;
  }
}
