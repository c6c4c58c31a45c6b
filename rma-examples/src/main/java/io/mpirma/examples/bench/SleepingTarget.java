package io.mpirma.examples.bench;

import com.sun.management.OperatingSystemMXBean;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;

/** What one-sidedness costs: operations on a rank that sleeps, and the CPU of an idle rank. */
public final class SleepingTarget {
  /** Between operations, so that each finds the target's progress thread asleep. */
  private static final long GAP_NANOS = 3_000_000;

  private SleepingTarget() {}

  public static void run(Bench bench) {
    long phase = bench.quick() ? 100_000_000 : 1_000_000_000;
    try (Window.OfLong window = Window.allocate(bench.world(), RmaElement.INT64, 1)) {
      bench.report().table("target asleep in Java", Windows.pathOf(window));
      measure(bench, "put", phase, () -> window.put(1, 0, 1));
      measure(bench, "get", phase, () -> window.get(1, 0));
      measure(bench, "fetchAdd", phase, () -> window.fetchAdd(1, 0, 1));
      bench.report().row("idle, window open", 0).set("% of a core", idleLoad(bench, 2 * phase));
    }
  }

  /** Collective. The share of a core, in percent, that rank 1 uses while every rank sleeps. */
  static double idleLoad(Bench bench, long nanos) {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    bench.world().barrier();
    sleep(nanos / 4); // Lets the JIT finish.
    long before = system.getProcessCpuTime();
    sleep(nanos);
    long used = system.getProcessCpuTime() - before;
    return 100.0 * (double) bench.world().allGather(used)[1] / (double) nanos;
  }

  private static void measure(Bench bench, String name, long phase, Runnable operation) {
    Histogram nanos = new Histogram(3);
    bench.report().progress(name + " on a sleeping target");
    bench.world().barrier();
    if (bench.rank() == 0) {
      long end = System.nanoTime() + phase * 9 / 10;
      do {
        sleep(GAP_NANOS);
        long start = System.nanoTime();
        operation.run();
        nanos.recordValue(System.nanoTime() - start);
      } while (System.nanoTime() < end);
    } else {
      sleep(phase);
    }
    bench
        .report()
        .row(name, Long.BYTES)
        .set("median us", (double) nanos.getValueAtPercentile(50) / 1e3)
        .set("99% us", (double) nanos.getValueAtPercentile(99) / 1e3);
  }

  static void sleep(long nanos) {
    long end = System.nanoTime() + nanos;
    for (long left = nanos; left > 0; left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }
}
