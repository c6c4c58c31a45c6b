package io.mpirma.junit.internal;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Runs tasks on jobs that are kept between tests, since a launch takes far longer than most tests.
 */
public final class KeptJobs {
  private static final int MOST_IDLE_RANKS = 24;
  private static final Duration TIME_TO_FINALIZE = Duration.ofSeconds(5);

  private static final Set<RankJob> ALL_JOBS = ConcurrentHashMap.newKeySet();

  /** The longest unused comes first. Guarded by the class. */
  private static final List<RankJob> IDLE = new ArrayList<>();

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(KeptJobs::endAll));
  }

  private KeptJobs() {}

  /** Returns what each rank printed, or throws what one of them threw. */
  public static List<String> run(Launch launch, RankTask task, Duration timeout) throws Throwable {
    RankJob kept = take(launch);
    RankJob job = kept == null ? new RankJob(launch) : kept;
    boolean reusable = false;
    try {
      if (ALL_JOBS.add(job)) {
        job.start();
      }
      Verdict verdict = job.run(task, timeout);
      reusable = verdict.leavesJobAsNew();
      verdict.throwAnyFailure();
      return verdict.outputs;
    } finally {
      if (reusable) {
        keep(job);
      } else {
        end(job, Duration.ZERO);
      }
    }
  }

  private static synchronized @Nullable RankJob take(Launch launch) {
    RankJob job =
        IDLE.stream()
            .filter(it -> it.launch.equals(launch) && it.isWhole())
            .findFirst()
            .orElse(null);
    if (job != null) {
      IDLE.remove(job);
    }
    return job;
  }

  private static synchronized void keep(RankJob job) {
    IDLE.add(job);
    while (IDLE.size() > 1
        && IDLE.stream().mapToInt(it -> it.launch.ranks()).sum() > MOST_IDLE_RANKS) {
      end(IDLE.removeFirst(), TIME_TO_FINALIZE);
    }
  }

  private static void end(RankJob job, Duration grace) {
    job.end(grace);
    ALL_JOBS.remove(job);
  }

  private static void endAll() {
    ALL_JOBS.forEach(RankJob::hangUp);
    ALL_JOBS.forEach(job -> job.end(TIME_TO_FINALIZE));
  }
}
