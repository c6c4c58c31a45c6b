package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;

/** The names of what is open on a group, by serial numbers that are the same on every rank. */
final class GroupResources {
  private final Map<Long, IntFunction<String>> names = new ConcurrentHashMap<>();
  private final AtomicLong opened = new AtomicLong();

  /** Within a collective. The name may differ by rank. */
  long add(IntFunction<String> name) {
    long serial = opened.incrementAndGet();
    names.put(serial, name);
    return serial;
  }

  void remove(long serial) {
    names.remove(serial);
  }

  boolean isEmpty() {
    return names.isEmpty();
  }

  String describe(long word, int rank) {
    IntFunction<String> name = names.get(Collective.serialOf(word));
    Collective call = Collective.of(word);
    return name == null ? call.toString() : call.on(name.apply(rank));
  }
}
