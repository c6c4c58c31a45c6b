package io.mpirma.async;

import java.util.List;
import java.util.stream.IntStream;

/** Counts messages and bytes for each peer. */
final class Meter {
  private static final int COUNTERS = 4;

  private final long[] counts;

  Meter(int ranks) {
    counts = new long[ranks * COUNTERS];
  }

  void sent(int peer, long bytes) {
    count(peer * COUNTERS, bytes);
  }

  void received(int peer, long bytes) {
    count(peer * COUNTERS + 2, bytes);
  }

  private synchronized void count(int at, long bytes) {
    counts[at]++;
    counts[at + 1] += bytes;
  }

  synchronized List<Traffic> read() {
    return IntStream.iterate(0, at -> at < counts.length, at -> at + COUNTERS)
        .mapToObj(at -> new Traffic(counts[at], counts[at + 1], counts[at + 2], counts[at + 3]))
        .toList();
  }
}
