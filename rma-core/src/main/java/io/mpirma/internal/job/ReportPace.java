package io.mpirma.internal.job;

import java.util.HashSet;
import java.util.Set;

/** Lets no report out twice, and each new one only after twice the pause of the one before. */
final class ReportPace {
  private final Set<String> printed = new HashSet<>();
  private long lastPrinted;
  private long pauseNanos = Survey.PERIOD_NANOS;

  boolean admits(String report, long now) {
    if ((!printed.isEmpty() && now - lastPrinted < pauseNanos) || !printed.add(report)) {
      return false;
    }
    lastPrinted = now;
    pauseNanos *= 2;
    return true;
  }
}
