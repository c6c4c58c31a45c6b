package io.mpirma.async;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A first-in, first-out queue for each source and tag. Every step takes constant time. */
final class Queues<E extends @NonNull Object> {
  private final Map<Long, SequencedSet<E>> queues = new HashMap<>();

  void add(int source, int tag, E element) {
    queues.computeIfAbsent(key(source, tag), _ -> LinkedHashSet.newLinkedHashSet(1)).add(element);
  }

  @Nullable E first(int source, int tag) {
    SequencedSet<E> queue = queues.get(key(source, tag));
    return queue == null ? null : queue.getFirst();
  }

  void remove(int source, int tag, E element) {
    Long key = key(source, tag);
    SequencedSet<E> queue = queues.get(key);
    if (queue != null && queue.remove(element) && queue.isEmpty()) {
      queues.remove(key);
    }
  }

  boolean isEmpty() {
    return queues.isEmpty();
  }

  List<E> all() {
    return queues.values().stream().flatMap(SequencedSet::stream).toList();
  }

  /** Multiplied by an odd number, because a long's hash would cancel a source against a tag. */
  private static long key(int source, int tag) {
    return ((long) source << Integer.SIZE | tag) * 0x9e3779b97f4a7c15L;
  }
}
