package io.mpirma.async;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A first-in, first-out queue for each source and tag. Every step takes constant time. */
final class Queues<E extends @NonNull Object> {
  private final Map<Long, Chain<E>> queues = new HashMap<>();

  Chain.Node<E> add(int source, int tag, E element) {
    return queues.computeIfAbsent(key(source, tag), _ -> new Chain<>()).add(element);
  }

  @Nullable E first(int source, int tag) {
    Chain<E> queue = queues.isEmpty() ? null : queues.get(key(source, tag));
    return queue == null ? null : queue.first();
  }

  void remove(int source, int tag, Chain.@Nullable Node<E> place) {
    if (place != null && place.remove()) {
      queues.remove(key(source, tag));
    }
  }

  List<E> all() {
    return queues.values().stream().flatMap(queue -> queue.toList().stream()).toList();
  }

  /** Multiplied by an odd number, because a long's hash would cancel a source against a tag. */
  private static long key(int source, int tag) {
    return ((long) source << Integer.SIZE | tag) * 0x9e3779b97f4a7c15L;
  }
}
