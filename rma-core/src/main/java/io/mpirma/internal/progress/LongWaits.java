package io.mpirma.internal.progress;

import io.mpirma.internal.progress.Place.Activity;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

  /** The waiting thread finds its own place, since only it may read what it waits for. */
  record Wait(Thread thread, long start, Place place) {
    boolean hasTimeout() {
      return place.activity() == Activity.TIMING_OUT;
    }
  }

  /** So that they fit in one frame. */
  private static final int MOST_PLACES = 100;

  private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

  /** Null if there is no heap or stack for it, since a report must not end a wait. */
  @Nullable Wait add(long start, Activity activity, Awaited what) {
    try {
      Wait wait = new Wait(Thread.currentThread(), start, Place.ofThisWait(activity, what));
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

  /** The places of the threads that wait, of {@code main}, and of the program's others at work. */
  public Whereabouts whereabouts(Thread main, long now) {
    SequencedSet<Place> places = new LinkedHashSet<>();
    Map<Thread, StackTraceElement[]> others = new HashMap<>(Thread.getAllStackTraces());
    others.put(main, main.getStackTrace());
    long longest = 0;
    for (Wait wait : waits) {
      // Thousands of virtual threads may wait at one place, and a look at a stack is slow.
      StackTraceElement[] stack = others.get(wait.thread());
      if (stack != null
          ? Place.isInWait(stack)
          : places.contains(wait.place()) || Place.isInWait(wait.thread().getStackTrace())) {
        places.add(wait.place());
        others.remove(wait.thread());
        longest = Math.max(longest, wait.hasTimeout() ? 0 : now - wait.start());
      }
    }
    others.forEach(
        (thread, stack) -> {
          Optional<Place> place = Place.outside(thread, stack);
          if (thread.equals(main)) {
            places.addFirst(place.orElse(new Place(Activity.BLOCKED, "past the end of main")));
          } else if (!thread.isDaemon()) {
            place.filter(it -> it.activity() == Activity.WORKING).ifPresent(places::addFirst);
          }
        });
    return new Whereabouts(longest, places.stream().limit(MOST_PLACES).toList());
  }
}
