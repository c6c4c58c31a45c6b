package io.mpirma.tests.rig;

import io.mpirma.Communicator;
import io.mpirma.junit.internal.KeptJobs;
import io.mpirma.junit.internal.RankTask;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * Runs a lambda on every rank of a kept job, as {@code @MpiTest} does a method, but on any set-up.
 */
public final class Ranks {
  private static final Duration LIMIT = Duration.ofSeconds(Long.getLong("rankTimeout", 120));

  /** What each rank does. It may capture only serializable values. */
  public interface Body extends RankTask {
    void run(Communicator world) throws Exception;

    @Override
    default void run(Communicator world, Runnable begin, Consumer<Throwable> failing)
        throws Exception {
      begin.run();
      run(world);
    }
  }

  private Ranks() {}

  public static void run(int size, Body body) {
    Job job = Job.of(size).withHugePages();
    try {
      KeptJobs.run((Setup.isOptimized() ? job.optimized() : job).launch(), body, LIMIT);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
