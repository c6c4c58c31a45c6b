package io.mpirma.examples.trace;

import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import jdk.jfr.consumer.RecordedEvent;

/**
 * One rank's clock, with which the others' are aligned. No rank leaves a collective before all have
 * entered it, so each collective that two ranks share bounds the difference of their clocks from
 * both sides.
 */
final class ReferenceClock {
  private record Call(long communicator, long sequence) {
    Call(RecordedEvent event) {
      this(event.getLong("communicator"), event.getLong("sequence"));
    }
  }

  private record Times(Instant start, Instant end) {}

  private final Map<Call, Times> collectives = new HashMap<>();
  private final Instant origin;

  ReferenceClock(RankRecording reference) throws IOException {
    Map<Call, Times> found = collectives;
    reference.forEach(
        (kind, event) -> {
          if (kind == Kind.COLLECTIVE) {
            found.put(new Call(event), new Times(event.getStartTime(), event.getEndTime()));
          }
        });
    origin = reference.start();
  }

  /** The moment of the reference's first event, on another rank's clock. */
  Instant originOn(RankRecording other) throws IOException {
    LongSummaryStatistics atMost = new LongSummaryStatistics();
    LongSummaryStatistics atLeast = new LongSummaryStatistics();
    other.forEach(
        (kind, event) -> {
          Times here = kind == Kind.COLLECTIVE ? collectives.get(new Call(event)) : null;
          if (here != null) {
            atMost.accept(here.start().until(event.getEndTime(), ChronoUnit.NANOS));
            atLeast.accept(here.end().until(event.getStartTime(), ChronoUnit.NANOS));
          }
        });
    boolean mayBeTheSame = atLeast.getMax() <= 0 && atMost.getMin() >= 0;
    return mayBeTheSame ? origin : origin.plusNanos((atLeast.getMax() + atMost.getMin()) / 2);
  }
}
