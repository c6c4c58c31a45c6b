package io.mpirma.async;

import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** Counts messages and bytes for each peer. A pass writes, and any thread may read. */
final class Meter {
  private static final int COUNTERS = 4;

  private final AtomicLongArray counts;

  Meter(int ranks) {
    counts = new AtomicLongArray(ranks * COUNTERS);
  }

  void sent(int peer, long bytes) {
    count(peer * COUNTERS, bytes);
  }

  void received(int peer, long bytes) {
    count(peer * COUNTERS + 2, bytes);
  }

  private void count(int at, long bytes) {
    counts.setOpaque(at, counts.getPlain(at) + 1);
    counts.setOpaque(at + 1, counts.getPlain(at + 1) + bytes);
  }

  List<Traffic> read() {
    return IntStream.iterate(0, at -> at < counts.length(), at -> at + COUNTERS)
        .mapToObj(
            at ->
                new Traffic(
                    counts.get(at), counts.get(at + 1), counts.get(at + 2), counts.get(at + 3)))
        .toList();
  }
}
