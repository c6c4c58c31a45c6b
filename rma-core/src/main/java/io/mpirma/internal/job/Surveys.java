package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.progress.LongWaits;
import io.mpirma.internal.progress.LongWaits.Whereabouts;
import io.mpirma.internal.progress.Place;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Runs a {@link Survey} on each {@link FailureChannel}, and starts one when a wait is long. A rank
 * that has no channel yet surveys only itself. Any thread may call it.
 */
final class Surveys {
  private record Running(BitSet ranks, Survey survey, Queue<Survey.Message> arrivals) {}

  private static final long RECENT_NANOS = 1_000_000_000;

  private final int worldSize = Comms.size(Handles.WORLD);
  private final int self;
  private final FailureNotices notices;
  private final Failure failure;
  private final LongWaits longWaits;
  private final Progress progress;
  private final Thread main;

  /** This rank's own, and then one for each channel. */
  private final List<Running> running = new ArrayList<>();

  private long requestEndedAt = System.nanoTime() - RECENT_NANOS;
  private boolean ended;

  Surveys(
      int self,
      FailureNotices notices,
      Failure failure,
      LongWaits longWaits,
      Progress progress,
      Thread main) {
    this.progress = progress;
    this.self = self;
    this.notices = notices;
    this.failure = failure;
    this.longWaits = longWaits;
    this.main = main;
  }

  /** After the notices were polled. Returns whether this rank has a survey under way. */
  synchronized boolean advance() {
    long now = System.nanoTime();
    if (progress.takeEndedRequest()) {
      requestEndedAt = now;
    }
    takeUpChannels();
    if (mayAsk() && longWaits.anyBeganBy(now - Survey.PERIOD_NANOS)) {
      widest().stream().filter(it -> it.isDue(now)).forEach(it -> it.want(now));
    }
    boolean busy = false;
    for (Running each : running) {
      // Removed last, so that one which meets a full heap is handled again.
      for (Survey.Message next; (next = each.arrivals().peek()) != null; each.arrivals().remove()) {
        each.survey().receive(next, now);
      }
      each.survey().advance(now);
      busy |= each.survey().wants() || each.survey().collects();
    }
    return busy;
  }

  /** Asks now, and waits for the report. Once a rank has failed, it tells only of this one. */
  String report() {
    List<Survey> asked;
    synchronized (this) {
      if (!mayAsk()) {
        return ofThisRank();
      }
      takeUpChannels();
      asked = widest();
      asked.forEach(it -> it.want(System.nanoTime()));
    }
    awaitReports();
    synchronized (this) {
      return wantsAny()
          ? ofThisRank()
          : asked.stream().map(Survey::lastReport).collect(Collectors.joining(". Also, "));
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

  /** A program that callbacks drive has no thread at work, and is still not stuck. */
  private Whereabouts here() {
    long now = System.nanoTime();
    Whereabouts threads = longWaits.whereabouts(main, now);
    List<Place> places = new ArrayList<>(threads.places());
    if (now - requestEndedAt < RECENT_NANOS) {
      places.add(new Place(Place.Activity.WORKING, "in an engine, whose requests go on ending"));
    }
    return new Whereabouts(threads.longestNanos(), places);
  }

  private void takeUpChannels() {
    if (running.isEmpty()) {
      Queue<Survey.Message> own = new ArrayDeque<>();
      start(new int[] {self}, own, own::add);
    }
    while (running.size() <= notices.channels().size()) {
      FailureChannel channel = notices.channels().get(running.size() - 1);
      start(channel.inWorld, channel.arrivals, message -> notices.send(channel, message));
    }
  }

  private void start(int[] inWorld, Queue<Survey.Message> arrivals, Consumer<Survey.Message> send) {
    BitSet ranks = new BitSet();
    IntStream.of(inWorld).forEach(ranks::set);
    Survey survey = new Survey(inWorld, worldSize, this::here, send, Surveys::print);
    running.add(new Running(ranks, survey, arrivals));
  }

  /** Those whose ranks no later one includes: only the world's, unless that was never wrapped. */
  private List<Survey> widest() {
    List<Survey> widest = new ArrayList<>();
    for (int i = 0; i < running.size(); i++) {
      BitSet ranks = running.get(i).ranks();
      if (running.stream().skip(i + 1L).noneMatch(it -> ranks.stream().allMatch(it.ranks()::get))) {
        widest.add(running.get(i).survey());
      }
    }
    return widest;
  }

  /** The program's log handler may wait or throw, and the listener for failures may do neither. */
  private static void print(String report) {
    Thread.ofPlatform().name("mpi-rma-report").daemon(false).start(() -> Log.warn(report));
  }
}
