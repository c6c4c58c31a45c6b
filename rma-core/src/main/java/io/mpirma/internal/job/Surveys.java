package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.progress.LongWaits;
import io.mpirma.internal.progress.LongWaits.Whereabouts;
import io.mpirma.internal.progress.Waiter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;

/**
 * Runs a {@link Survey} on each {@link FailureChannel}, and starts one when a wait is long. A rank
 * that has no channel yet surveys only itself. Any thread may call it.
 */
final class Surveys {
  private record Running(Survey survey, Queue<Survey.Message> arrivals) {}

  private final int worldSize = Comms.size(Handles.WORLD);
  private final int self;
  private final FailureNotices notices;
  private final Failure failure;
  private final LongWaits longWaits;
  private final Thread main;

  /** This rank's own, and then one for each channel. */
  private final List<Running> running = new ArrayList<>();

  private boolean ended;

  Surveys(int self, FailureNotices notices, Failure failure, LongWaits longWaits, Thread main) {
    this.self = self;
    this.notices = notices;
    this.failure = failure;
    this.longWaits = longWaits;
    this.main = main;
  }

  /** After the notices were polled. Returns whether this rank has a survey under way. */
  synchronized boolean advance() {
    long now = System.nanoTime();
    Survey widest = widest();
    if (mayAsk() && widest.isDue(now) && longWaits.anyBeganBy(now - Survey.PERIOD_NANOS)) {
      widest.want(now);
    }
    boolean busy = false;
    for (Running each : running) {
      for (Survey.Message next; (next = each.arrivals().poll()) != null; ) {
        each.survey().receive(next, now);
      }
      each.survey().advance(now);
      busy |= each.survey().wants() || each.survey().collects();
    }
    return busy;
  }

  /** Asks now, and waits for the report. Once a rank has failed, it tells only of this one. */
  String report() {
    Survey survey;
    synchronized (this) {
      survey = widest();
      if (!mayAsk()) {
        return ofThisRank();
      }
      survey.want(System.nanoTime());
    }
    awaitReports();
    synchronized (this) {
      return survey.wants() ? ofThisRank() : survey.lastReport();
    }
  }

  /**
   * Before this rank votes to end MPI. A report follows all other messages of its survey, so none
   * is under way when every rank has voted.
   */
  void end() {
    synchronized (this) {
      ended = true;
    }
    awaitReports();
  }

  private void awaitReports() {
    Waiter.awaitLocally(
        () -> {
          if (wantsAny()) {
            notices.poll();
            var _ = advance();
          }
          return !wantsAny() || failure.hasHappened();
        });
  }

  private synchronized boolean wantsAny() {
    return running.stream().anyMatch(each -> each.survey().wants());
  }

  /** After a failure {@link FailureWatch} says what the job waits for. */
  private boolean mayAsk() {
    return !ended && !failure.hasHappened();
  }

  private String ofThisRank() {
    JobReport report = new JobReport(worldSize);
    here().places().forEach(place -> report.add(self, place));
    return report.toString();
  }

  private Whereabouts here() {
    return longWaits.whereabouts(main, System.nanoTime());
  }

  /** Also takes up the channels that are new. */
  private Survey widest() {
    if (running.isEmpty()) {
      Queue<Survey.Message> own = new ArrayDeque<>();
      start(new int[] {self}, own, own::add);
    }
    while (running.size() <= notices.channels().size()) {
      FailureChannel channel = notices.channels().get(running.size() - 1);
      start(channel.inWorld, channel.arrivals, message -> notices.send(channel, message));
    }
    Survey widest = running.getFirst().survey();
    for (Running each : running) {
      widest = each.survey().size() > widest.size() ? each.survey() : widest;
    }
    return widest;
  }

  private void start(int[] inWorld, Queue<Survey.Message> arrivals, Consumer<Survey.Message> send) {
    running.add(
        new Running(new Survey(inWorld, worldSize, this::here, send, Surveys::print), arrivals));
  }

  /** The program's log handler may wait or throw, and the listener for failures may do neither. */
  private static void print(String report) {
    Thread.ofPlatform().name("mpi-rma-report").daemon(false).start(() -> Log.warn(report));
  }
}
