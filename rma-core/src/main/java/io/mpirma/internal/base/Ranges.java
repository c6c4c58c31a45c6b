package io.mpirma.internal.base;

import java.util.Map;
import java.util.TreeMap;

/** A set of byte offsets, given as ranges from a start up to an end. */
public final class Ranges {
  /** Each end by its start. No two touch. */
  private final TreeMap<Long, Long> ends = new TreeMap<>();

  public boolean overlaps(long start, long end) {
    Map.Entry<Long, Long> before = ends.lowerEntry(end);
    return start < end && before != null && before.getValue() > start;
  }

  public void add(long start, long end) {
    if (start < end) {
      Map.Entry<Long, Long> before;
      while ((before = ends.floorEntry(end)) != null && before.getValue() >= start) {
        start = Math.min(start, before.getKey());
        end = Math.max(end, before.getValue());
        ends.remove(before.getKey());
      }
      ends.put(start, end);
    }
  }
}
