package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Every resource of the process whose close has not ended. */
final class OpenResources {
  private final Set<Resource> open = ConcurrentHashMap.newKeySet();

  void add(Resource resource) {
    open.add(resource);
  }

  void remove(Resource resource) {
    open.remove(resource);
  }

  /**
   * In an order that all ranks share, though their threads may have opened them in different ones.
   * Engines come first, since their callbacks may use the rest.
   */
  List<Resource> inClosingOrder() {
    return open.stream()
        .sorted(
            Comparator.comparing((Resource it) -> it.closing != Collective.CLOSE_ENGINE)
                .thenComparingLong(it -> it.group.order())
                .thenComparingLong(it -> -it.serial))
        .toList();
  }
}
