package io.mpirma.internal.progress;

import io.mpirma.internal.progress.Place.Activity;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The waits of this process that have lasted a while. Any thread may call it. */
public final class LongWaits {
  /**
   * Where a rank's threads are.
   *
   * @param longestNanos how long the longest wait has lasted that the program gave no timeout
   */
  public record Whereabouts(long longestNanos, List<Place> places) {}

  /** Its words are taken at the start, since only the waiting thread may read what they tell of. */
  record Wait(
      Thread thread,
      long start,
      boolean hasTimeout,
      Activity activity,
      String subject,
      String detail) {}

  /** So that they fit in one frame. */
  private static final int MOST_PLACES = 100;

  private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

  /** Null if there is no heap or stack for it, since a report must not end a wait. */
  @Nullable Wait add(long start, boolean hasTimeout, Activity activity, Awaited what) {
    try {
      Wait wait =
          new Wait(
              Thread.currentThread(),
              start,
              hasTimeout,
              activity,
              what.subject().get(),
              what.detail().get());
      waits.add(wait);
      return wait;
    } catch (VirtualMachineError _) {
      return null;
    }
  }

  void remove(@Nullable Wait wait) {
    if (wait != null) {
      waits.remove(wait);
    }
  }

  /** Whether a wait with no timeout began by then. It looks at no stack. */
  public boolean anyBeganBy(long time) {
    return !waits.isEmpty()
        && waits.stream().anyMatch(wait -> !wait.hasTimeout() && time - wait.start() >= 0);
  }

  /** The places of the threads that wait, and that of {@code main}, each given once. */
  public Whereabouts whereabouts(Thread main, long now) {
    SequencedSet<Place> places = new LinkedHashSet<>();
    Set<Thread> waiting = new HashSet<>();
    long longest = 0;
    for (Wait wait : waits) {
      Place place =
          Place.inWait(wait.thread(), wait.activity(), wait.subject(), wait.detail()).orElse(null);
      if (place != null) {
        places.add(place);
        waiting.add(wait.thread());
        longest = Math.max(longest, wait.hasTimeout() ? 0 : now - wait.start());
      }
    }
    if (!waiting.contains(main)) {
      places.addFirst(Place.outside(main));
    }
    return new Whereabouts(longest, places.stream().limit(MOST_PLACES).toList());
  }
}
