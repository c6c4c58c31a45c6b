package io.mpirma.internal.collective;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.internal.progress.Unwinding;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Why the groups of this process can no longer be used, if any cannot. Once one is broken no close
 * waits, on any of them: this rank is probably unwinding, while its peers may be anywhere.
 */
public final class Breakage {
  private final Map<Long, String> reasons = new ConcurrentHashMap<>();
  private final List<Long> mismatched = new CopyOnWriteArrayList<>();
  private final Runnable onBreak;

  public Breakage(Runnable onBreak) {
    this.onBreak = onBreak;
  }

  /** Breaks the group of {@code comm}. */
  public void mark(long comm, String why) {
    reasons.put(comm, why);
    onBreak.run();
  }

  /** As {@link #mark}, and returns the exception to throw. */
  public CollectiveMismatchException breakGroup(long comm, String why) {
    mark(comm, why);
    return Unwinding.keepCause(new CollectiveMismatchException(why));
  }

  /** As {@link #breakGroup}, where every rank of the group is known to do the same. */
  CollectiveMismatchException breakTogether(long comm, String why) {
    mismatched.add(comm);
    return breakGroup(comm, why);
  }

  public boolean isAnyBroken() {
    return !reasons.isEmpty();
  }

  public void requireUnbroken(long comm, Object call) {
    String why = isAnyBroken() ? reasons.get(comm) : null;
    if (why != null) {
      throw Unwinding.keepCause(
          new CollectiveMismatchException(call + " on a broken communicator: " + why));
    }
  }

  /** The communicators whose ranks will all be leaving. */
  public List<Long> mismatched() {
    return List.copyOf(mismatched);
  }
}
