package io.mpirma.examples.trace;

import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedEvent;

/** How long each rank waited, and how many bytes went from it to each peer. */
final class Totals {
  private static final class Rank {
    final Map<Integer, Long> nanosOnPeer = new TreeMap<>();
    final Map<Integer, Long> bytesToPeer = new TreeMap<>();
  }

  private final Map<Integer, Rank> ranks = new TreeMap<>();

  private Rank of(int rank) {
    return ranks.computeIfAbsent(rank, _ -> new Rank());
  }

  void add(int rank, String kind, RecordedEvent event) {
    Rank own = of(rank);
    int peer = event.getInt("peer");
    if (kind.equals("Wait")) {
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
    System.out.println("rank  waiting s  longest on  bytes to each peer");
    ranks.forEach(
        (number, rank) ->
            System.out.printf(
                Locale.ROOT,
                "%4d  %9.3f  %10s  %s%n",
                number,
                rank.nanosOnPeer.values().stream().mapToLong(Long::longValue).sum() / 1e9,
                rank.nanosOnPeer.entrySet().stream()
                    .filter(it -> it.getKey() >= 0)
                    .max(Map.Entry.comparingByValue())
                    .map(it -> "rank " + it.getKey())
                    .orElse("-"),
                rank.bytesToPeer.entrySet().stream()
                    .map(it -> it.getKey() + ": " + it.getValue())
                    .collect(Collectors.joining(", "))));
  }
}
