package io.mpirma.internal.job;

import io.mpirma.internal.progress.LongWaits.Whereabouts;
import io.mpirma.internal.progress.Place;
import io.mpirma.internal.progress.Place.Activity;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One rank's part in finding out where a set of ranks are. A rank that wants to know turns to a
 * collector, which asks all, prints the report if it is due, and sends it to those that wanted it.
 *
 * <p>Any rank may be frozen, so nothing is passed on through a tree, and all ranks try the same
 * collectors in the same order. A rank that owes a reply is sent nothing more. No call waits, and
 * only one thread at a time may call it.
 */
final class Survey {
  /** A wait is reported after this long, and the ranks are asked this often while it lasts. */
  static final long PERIOD_NANOS = 10_000_000_000L;

  /** A rank counts as silent once no answer has come from anyone for this long. */
  private static final long ANSWER_NANOS = 2_000_000_000L;

  private static final long COLLECTOR_NANOS = 5_000_000_000L;

  enum Kind {
    WANT,
    ASK,
    ANSWER,
    REPORT
  }

  /** To or from {@code peer}, which may be this rank. */
  record Message(int peer, Kind kind, String body) {}

  private final int[] inWorld;
  private final int worldSize;
  private final Supplier<Whereabouts> here;
  private final Consumer<Message> send;
  private final Consumer<String> print;

  // As a rank that wants a report.
  private final BitSet owingReport = new BitSet();
  private boolean wants;
  private int attempt;
  private long wantedAt;
  private String lastReport = "";

  private boolean wasAsked;
  private long askedAt;

  // As the collector.
  private final BitSet owingAnswer = new BitSet();
  private final BitSet wanting = new BitSet();
  private @Nullable JobReport collected;
  private long longestNanos;
  private long answeredAt;

  // Hours of healthy reports must not hold back that of a deadlock.
  private final ReportPace others = new ReportPace();
  private final ReportPace deadlocks = new ReportPace();

  Survey(
      int[] inWorld,
      int worldSize,
      Supplier<Whereabouts> here,
      Consumer<Message> send,
      Consumer<String> print) {
    this.inWorld = inWorld;
    this.worldSize = worldSize;
    this.here = here;
    this.send = send;
    this.print = print;
  }

  private int size() {
    return inWorld.length;
  }

  /** Whether this rank has been in no survey for a period. */
  boolean isDue(long now) {
    return !wasAsked || now - askedAt >= PERIOD_NANOS;
  }

  /** Until {@link #wants} is false again, a report is on its way. */
  void want(long now) {
    if (!wants) {
      wants = true;
      attempt = 0;
      turnToACollector(now);
    }
  }

  boolean wants() {
    return wants;
  }

  boolean collects() {
    return collected != null;
  }

  String lastReport() {
    return lastReport;
  }

  /** Tries rank 0, then ranks far apart, as a whole host may be frozen. It ends at this rank. */
  private void turnToACollector(long now) {
    wantedAt = now;
    for (int tries = 4 * size(); tries > 0; tries--) {
      int collector = (int) ((Integer.toUnsignedLong(Integer.reverse(attempt++)) * size()) >> 32);
      if (!owingReport.get(collector)) {
        owingReport.set(collector);
        send.accept(new Message(collector, Kind.WANT, ""));
        return;
      }
    }
  }

  void receive(Message message, long now) {
    int peer = message.peer();
    switch (message.kind()) {
      case WANT -> {
        wanting.set(peer);
        if (collected == null) {
          askAll(now);
        }
      }
      case ASK -> {
        wasAsked = true;
        askedAt = now;
        send.accept(new Message(peer, Kind.ANSWER, encode(here.get())));
      }
      case ANSWER -> {
        owingAnswer.clear(peer);
        answeredAt = now;
        if (collected != null) {
          collect(collected, peer, message.body().lines().toList());
        }
      }
      case REPORT -> {
        owingReport.clear(peer);
        wants = false;
        lastReport = message.body();
      }
    }
  }

  /** After what has come has been received. */
  void advance(long now) {
    if (collected != null && (owingAnswer.isEmpty() || now - answeredAt >= ANSWER_NANOS)) {
      finish(collected, now);
    } else if (wants && now - wantedAt >= COLLECTOR_NANOS) {
      turnToACollector(now);
    }
  }

  private void askAll(long now) {
    collected = new JobReport(worldSize);
    longestNanos = 0;
    answeredAt = now;
    for (int peer = 0; (peer = owingAnswer.nextClearBit(peer)) < size(); ) {
      send.accept(new Message(peer, Kind.ASK, ""));
      owingAnswer.set(peer);
    }
  }

  /** The longest wait, and then each place: a line each. */
  private static String encode(Whereabouts whereabouts) {
    return whereabouts.longestNanos()
        + whereabouts.places().stream()
            .map(place -> "\n" + place.activity() + " " + place.where())
            .collect(Collectors.joining());
  }

  private void collect(JobReport report, int peer, List<String> answer) {
    longestNanos = Math.max(longestNanos, Long.parseLong(answer.getFirst()));
    for (String line : answer.subList(1, answer.size())) {
      String[] parts = line.split(" ", 2);
      report.add(inWorld[peer], new Place(Activity.valueOf(parts[0]), parts[1]));
    }
  }

  private void finish(JobReport report, long now) {
    owingAnswer.stream().forEach(peer -> report.add(inWorld[peer], new Place(Activity.SILENT, "")));
    String text = report.toString();
    wanting.stream().forEach(peer -> send.accept(new Message(peer, Kind.REPORT, text)));
    wanting.clear();
    collected = null;
    if (longestNanos >= PERIOD_NANOS
        && (report.looksLikeDeadlock() ? deadlocks : others).admits(text, now)) {
      print.accept("after " + TimeUnit.NANOSECONDS.toSeconds(longestNanos) + " s: " + text);
    }
  }
}
