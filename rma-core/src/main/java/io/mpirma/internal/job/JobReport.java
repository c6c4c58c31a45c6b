package io.mpirma.internal.job;

import io.mpirma.internal.progress.Place;
import io.mpirma.internal.progress.Place.Activity;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where a job's ranks are, as a text whose length does not grow with their number. */
final class JobReport {
  /** For each activity, so that many places of one kind cannot hide the odd rank. */
  private static final int MOST_PLACES = 8;

  private static final int MOST_RANGES = 8;

  private final Map<Place, BitSet> ranksAt = new HashMap<>();
  private final int worldSize;

  JobReport(int worldSize) {
    this.worldSize = worldSize;
  }

  void add(int rank, Place place) {
    ranksAt.computeIfAbsent(place, _ -> new BitSet()).set(rank);
  }

  /** Whether every rank of the world has a thread that waits, and none at work. */
  boolean looksLikeDeadlock() {
    BitSet waiting = ranksThatAre(Activity.WAITING);
    waiting.or(ranksThatAre(Activity.CLOSING));
    return waiting.cardinality() == worldSize && ranksThatAre(Activity.WORKING).isEmpty();
  }

  private BitSet ranksThatAre(Activity activity) {
    BitSet ranks = new BitSet();
    entriesOf(activity).forEach(entry -> ranks.or(entry.getValue()));
    return ranks;
  }

  private List<Map.Entry<Place, BitSet>> entriesOf(Activity activity) {
    return ranksAt.entrySet().stream()
        .filter(entry -> entry.getKey().activity() == activity)
        .<Map.Entry<Place, BitSet>>map(entry -> Map.entry(entry.getKey(), entry.getValue()))
        .sorted(
            Comparator.<Map.Entry<Place, BitSet>>comparingInt(it -> it.getValue().nextSetBit(0))
                .thenComparing(it -> it.getKey().where()))
        .toList();
  }

  @Override
  public String toString() {
    List<String> entries = new ArrayList<>();
    for (Activity activity : Activity.values()) {
      BitSet elsewhere = new BitSet();
      int shown = 0;
      for (Map.Entry<Place, BitSet> entry : entriesOf(activity)) {
        if (shown++ < MOST_PLACES) {
          entries.add(entry(entry.getValue(), activity, entry.getKey().where()));
        } else {
          elsewhere.or(entry.getValue());
        }
      }
      if (!elsewhere.isEmpty()) {
        entries.add(entry(elsewhere, activity, "elsewhere"));
      }
    }
    BitSet unasked = new BitSet();
    unasked.set(0, worldSize);
    ranksAt.values().forEach(unasked::andNot);
    if (!unasked.isEmpty()) {
      entries.add(entry(unasked, Activity.UNASKED, ""));
    }
    String text = String.join("; ", entries);
    if (!looksLikeDeadlock()) {
      return text;
    }
    return text
        + ". Every rank waits, so this looks like a deadlock."
        + (entriesOf(Activity.CLOSING).isEmpty()
            ? ""
            : " An exception may be waiting behind a close.");
  }

  private static String entry(BitSet ranks, Activity activity, String where) {
    String who =
        ranks.cardinality() == 1
            ? "rank " + ranges(ranks) + " " + activity.ofOne
            : "ranks " + ranges(ranks) + " " + activity.ofMany;
    return where.isEmpty() ? who : who + " " + where;
  }

  private static String ranges(BitSet ranks) {
    List<String> ranges = new ArrayList<>();
    int first = ranks.nextSetBit(0);
    while (first >= 0 && ranges.size() < MOST_RANGES) {
      int end = ranks.nextClearBit(first);
      ranges.add(end == first + 1 ? Integer.toString(first) : first + "-" + (end - 1));
      first = ranks.nextSetBit(end);
    }
    return String.join(", ", ranges)
        + (first < 0 ? "" : " and " + ranks.get(first, ranks.length()).cardinality() + " more");
  }
}
