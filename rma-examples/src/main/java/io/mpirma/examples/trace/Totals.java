package io.mpirma.examples.trace;

import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedEvent;

/**
 * How long each rank waited and paused for garbage collection, and how many bytes went from it to
 * each peer.
 */
final class Totals {
  private static final class Rank {
    final Map<Integer, Long> nanosOnPeer = new TreeMap<>();
    final Map<Integer, Long> bytesToPeer = new TreeMap<>();
    long pausedNanos;
  }

  private final Map<Integer, Rank> ranks = new TreeMap<>();

  private Rank of(int rank) {
    return ranks.computeIfAbsent(rank, _ -> new Rank());
  }

  void add(int rank, Kind kind, RecordedEvent event) {
    Rank own = of(rank);
    if (kind == Kind.GARBAGE_COLLECTION) {
      own.pausedNanos += event.getDuration("sumOfPauses").toNanos();
    }
    if (!kind.isOfLibrary()) {
      return;
    }
    int peer = event.getInt("peer");
    if (kind == Kind.WAIT) {
      own.nanosOnPeer.merge(peer, event.getDuration().toNanos(), Long::sum);
    } else if (peer >= 0 && peer != rank) {
      switch (event.getString("what")) {
        case "receive" -> {} // Its send is counted.
        case "get" -> of(peer).bytesToPeer.merge(rank, event.getLong("bytes"), Long::sum);
        default -> own.bytesToPeer.merge(peer, event.getLong("bytes"), Long::sum);
      }
    }
  }

  void print() {
    System.out.println("rank  waiting s  longest on  GC pauses s  bytes to each peer");
    ranks.forEach(
        (number, rank) ->
            System.out.printf(
                Locale.ROOT,
                "%4d  %9.3f  %10s  %11.3f  %s%n",
                number,
                rank.nanosOnPeer.values().stream().mapToLong(Long::longValue).sum() / 1e9,
                rank.nanosOnPeer.entrySet().stream()
                    .filter(it -> it.getKey() >= 0)
                    .max(Map.Entry.comparingByValue())
                    .map(it -> "rank " + it.getKey())
                    .orElse("-"),
                (double) rank.pausedNanos / 1e9,
                rank.bytesToPeer.entrySet().stream()
                    .map(it -> it.getKey() + ": " + it.getValue())
                    .collect(Collectors.joining(", "))));
  }
}
