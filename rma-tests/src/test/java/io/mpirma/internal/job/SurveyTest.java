package io.mpirma.internal.job;

import static org.assertj.core.api.Assertions.assertThat;

import io.mpirma.internal.progress.LongWaits.Whereabouts;
import io.mpirma.internal.progress.Place;
import io.mpirma.internal.progress.Place.Activity;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Queue;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Steps the surveys of many ranks by a clock of its own, as no real job here is so large or long.
 */
class SurveyTest {
  private static final long SECOND = 1_000_000_000;
  private static final Place GATHER = new Place(Activity.WAITING, "in gather() at Search.java:40");

  private final List<Survey> surveys = new ArrayList<>();
  private final List<Queue<Survey.Message>> arrivals = new ArrayList<>();
  private final BitSet frozen = new BitSet();
  private final List<String> printed = new ArrayList<>();
  private IntFunction<Place> placeOf = _ -> GATHER;
  private long now;
  private int sent;

  private static Place working(long line) {
    return new Place(Activity.WORKING, "in Search.steal at Search.java:" + line);
  }

  private void start(int size, IntFunction<Place> places) {
    placeOf = places;
    int[] inWorld = IntStream.range(0, size).toArray();
    for (int rank : inWorld) {
      arrivals.add(new ArrayDeque<>());
      surveys.add(
          new Survey(
              inWorld,
              size,
              () -> new Whereabouts(waits(rank) ? now : 0, List.of(placeOf.apply(rank))),
              message -> {
                sent++;
                arrivals
                    .get(message.peer())
                    .add(new Survey.Message(rank, message.kind(), message.body()));
              },
              printed::add));
    }
  }

  private boolean waits(int rank) {
    return placeOf.apply(rank).activity() != Activity.WORKING;
  }

  /** Every wait began at time 0. */
  private void runUntil(long seconds) {
    for (; now < seconds * SECOND; now += SECOND / 10) {
      for (int rank = 0; (rank = frozen.nextClearBit(rank)) < surveys.size(); rank++) {
        Survey survey = surveys.get(rank);
        if (waits(rank) && now >= Survey.PERIOD_NANOS && survey.isDue(now)) {
          survey.want(now);
        }
        for (Survey.Message next; (next = arrivals.get(rank).poll()) != null; ) {
          survey.receive(next, now);
        }
        survey.advance(now);
      }
    }
  }

  @Test
  void aThousandRanksShareEntriesAndTheSameReportIsNotRepeated() {
    start(1000, rank -> rank == 512 ? working(71) : GATHER);
    runUntil(10);
    assertThat(sent).isZero();
    runUntil(100);
    assertThat(printed)
        .containsExactly(
            "after 10 s: ranks 0-511, 513-999 wait in gather() at Search.java:40;"
                + " rank 512 is at work in Search.steal at Search.java:71");
  }

  @Test
  void ranksThatAreAllOverThePlaceStillGiveAShortReport() {
    start(1000, rank -> rank % 2 == 0 ? GATHER : working(rank));
    runUntil(11);
    assertThat(printed)
        .singleElement()
        .asString()
        .hasSizeLessThan(700)
        .contains("ranks 0, 2, 4, 6, 8, 10, 12, 14 and 492 more wait in gather()")
        .endsWith("and 484 more are at work elsewhere");
  }

  @Test
  void aFrozenHostThatHoldsRankZeroIsNamedOnceAndIsNotFlooded() {
    start(1000, _ -> GATHER);
    frozen.set(0, 128);
    runUntil(120);
    assertThat(printed)
        .containsExactly(
            "after 15 s: ranks 128-999 wait in gather() at Search.java:40;"
                + " ranks 0-127 do not answer");
    assertThat(arrivals.get(1)).hasSize(1);
  }

  @Test
  void aRankWhosePeersAreAllFrozenReportsByItself() {
    start(5, _ -> GATHER);
    frozen.set(0, 4);
    runUntil(60);
    assertThat(printed).singleElement().asString().endsWith("ranks 0-3 do not answer");
  }

  @Test
  void newReportsComeEverMoreSeldomButADeadlockIsToldAtOnce() {
    start(2, rank -> rank == 0 ? GATHER : working(now / SECOND));
    runUntil(3600);
    assertThat(printed).hasSize(8);
    placeOf = rank -> rank == 0 ? GATHER : new Place(Activity.CLOSING, "in close() at A.java:9");
    runUntil(3612);
    assertThat(printed)
        .hasSize(9)
        .last()
        .asString()
        .endsWith("looks like a deadlock. An exception may be waiting behind a close.");
  }

  @Test
  void aReportOfSomeRanksSaysThatTheOthersAreMissing() {
    JobReport report = new JobReport(4);
    report.add(0, GATHER);
    report.add(2, GATHER);
    assertThat(report)
        .hasToString(
            "ranks 0, 2 wait in gather() at Search.java:40; ranks 1, 3 could not be asked");
  }

  @Test
  void aSurveyBeforeAnyWaitIsLongPrintsNothingAndLeavesNoMessageUnderWay() {
    start(4, _ -> GATHER);
    surveys.get(2).want(now);
    runUntil(1);
    assertThat(surveys.get(2).lastReport()).startsWith("ranks 0-3 wait in gather()");
    assertThat(printed).isEmpty();
    assertThat(arrivals).allMatch(Queue::isEmpty);
  }
}
