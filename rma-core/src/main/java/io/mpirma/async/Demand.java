package io.mpirma.async;

import io.mpirma.internal.base.Invariant;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Who still wants a future's result. When a stage is cancelled or times out, its sources lose a
 * dependent, and a receive that has none left is withdrawn.
 */
final class Demand {
  /**
   * One for all, since stages may join the futures of several engines. Only an early end waits for
   * it.
   */
  private static final Object GIVING_UP = new Object();

  /** Null for any other future than a receive's. */
  private final @Nullable Receive<?> receive;

  /** Weak, or a long-lived chain would keep every message. The engine holds what is pending. */
  private volatile List<WeakReference<Demand>> sources = List.of();

  private final AtomicInteger dependents = new AtomicInteger();
  private final AtomicInteger stages = new AtomicInteger();
  private boolean givenUp;

  @SuppressWarnings("UnusedVariable") // Nothing else holds it.
  private @Nullable Demand kept;

  Demand(@Nullable Receive<?> receive) {
    this.receive = receive;
  }

  synchronized void dependOn(Demand source) {
    source.stages.incrementAndGet();
    source.count(1);
    List<WeakReference<Demand>> more = new ArrayList<>(sources);
    more.add(new WeakReference<>(source));
    sources = more;
  }

  /** As {@link #dependOn}, unless it has given up. Returns whether it did. */
  boolean tryDependOn(Demand source) {
    synchronized (GIVING_UP) {
      if (!givenUp) {
        dependOn(source);
      }
      return !givenUp;
    }
  }

  /** As {@link #dependOn}, for one that belongs to no future. */
  void keep(Demand source) {
    kept = source;
    dependOn(source);
  }

  /** Counts in, or with -1 out, a dependent that is no stage, such as a waiting thread. */
  void count(int change) {
    dependents.addAndGet(change);
  }

  /** Derives a stage for the engine's own use, which is no reason to keep a receive. */
  void uncounted(Runnable derive) {
    synchronized (GIVING_UP) {
      derive.run();
      count(-1);
      stages.decrementAndGet();
    }
  }

  /** Whether a stage has been derived from it, and so completing it runs code of the program. */
  boolean hasStages() {
    return stages.get() > 0;
  }

  /**
   * Withdraws the receives that only this stage wants, and adds them to {@code withdrawn}. If
   * instead one has its message already, which would be lost, it changes nothing and returns that.
   */
  @Nullable Receive<?> giveUp(List<Receive<?>> withdrawn) {
    synchronized (GIVING_UP) {
      if (givenUp) {
        return null;
      }
      Map<Demand, Integer> lost = new HashMap<>();
      List<Demand> unwanted = new ArrayList<>(List.of(this));
      for (int i = 0; i < unwanted.size(); i++) {
        for (WeakReference<Demand> reference : unwanted.get(i).sources) {
          Demand source = reference.get();
          if (source != null
              && !source.givenUp
              && Invariant.present(lost.merge(source, 1, Integer::sum))
                  == source.dependents.get()) {
            unwanted.add(source);
          }
        }
      }
      Receive<?> arriving = null;
      for (Demand it : unwanted.subList(1, unwanted.size())) {
        if (it.receive != null && it.receive.withdraw(true)) {
          withdrawn.add(it.receive);
        } else if (it.receive != null && it.receive.future().isArriving()) {
          arriving = it.receive;
        }
      }
      if (arriving != null && withdrawn.isEmpty()) {
        return arriving;
      }
      unwanted.forEach(it -> it.givenUp = true);
      lost.forEach((source, count) -> source.count(-count));
      return null;
    }
  }
}
