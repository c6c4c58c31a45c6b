package io.mpirma.async;

import java.util.Map;
import java.util.TreeMap;

/** A set of byte offsets, given as ranges from a start up to an end. */
final class Ranges {
  /** Each end by its start. No two overlap. */
  private final TreeMap<Long, Long> ends = new TreeMap<>();

  boolean overlaps(long start, long end) {
    Map.Entry<Long, Long> before = ends.lowerEntry(end);
    return start < end && before != null && before.getValue() > start;
  }

  void add(long start, long end) {
    if (start < end) {
      Map.Entry<Long, Long> before;
      while ((before = ends.lowerEntry(end)) != null && before.getValue() > start) {
        start = Math.min(start, before.getKey());
        end = Math.max(end, before.getValue());
        ends.remove(before.getKey());
      }
      ends.put(start, end);
    }
  }
}
