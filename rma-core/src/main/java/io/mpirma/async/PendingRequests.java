package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Counts an engine's requests, and decides whether another may join them. Any thread may call it.
 */
final class PendingRequests {
  private static final int MOST_REQUESTS = 1 << 18;
  private static final int MOST_OF_ALL = 1 << 24;
  private static final long MOST_BYTES = 256L << 20;

  /** Who may submit. */
  enum Submitters {
    EVERYONE,
    CALLBACKS,
    NOBODY
  }

  final int rank;
  private final MpiRuntime runtime;
  private final AtomicLong bytes = new AtomicLong();

  /**
   * In its lower half the requests that have been given room, and whose callbacks have not all
   * returned; in the upper those of them that count towards the limit.
   */
  private final AtomicLong counts = new AtomicLong();

  private volatile Submitters submitters = Submitters.EVERYONE;
  private volatile @Nullable Throwable failure;

  PendingRequests(int rank, MpiRuntime runtime) {
    this.rank = rank;
    this.runtime = runtime;
  }

  /** Counts a request in, if there is room for one that copies nothing. */
  boolean tryCount(Request<?> request, boolean insidePass) {
    return tryReserve(request, 0, insidePass);
  }

  /** Waits for room, and prepares the request. {@code whileFull} runs at each turn of that wait. */
  void admit(Request<?> request, boolean insidePass, Runnable whileFull) {
    long cost = request.cost();
    if (!tryReserve(request, cost, insidePass)) {
      int scale = scale(insidePass);
      String full =
          "rank %d's engine holds its limit of %d MiB of copies or %d sends and window operations"
              .formatted(rank, (scale * MOST_BYTES) >> 20, scale * MOST_REQUESTS);
      if (insidePass) {
        throw new IllegalStateException(
            full + ", and a callback cannot wait for room; submit more as earlier ones complete");
      }
      BooleanSupplier room =
          () -> {
            whileFull.run();
            return tryReserve(request, cost, false);
          };
      if (!runtime.waiter().await(room, new Awaited(rank, () -> "to submit, as " + full))) {
        throw new RmaException(full + "; a submitter has waited" + Waiter.GIVES_UP);
      }
    }
    request.reserved = cost;
    try {
      request.prepare();
    } catch (RuntimeException | Error e) {
      freeBytes(cost);
      settled(request);
      throw e;
    }
  }

  /** A pass cannot wait, so it has room that other threads cannot fill. */
  private static int scale(boolean insidePass) {
    return insidePass ? 2 : 1;
  }

  private boolean tryReserve(Request<?> request, long cost, boolean insidePass) {
    // Counted before the checks, as a close refuses before it counts.
    long count = counts.addAndGet(weight(request));
    boolean reserved = false;
    try {
      requireOpen(insidePass);
      if ((int) count > MOST_OF_ALL) {
        throw new IllegalStateException(
            "rank %d's engine holds its limit of %d pending requests; post receives as earlier ones complete"
                .formatted(rank, MOST_OF_ALL));
      }
      reserved =
          (!request.countsTowardsLimit()
                  || count >>> Integer.SIZE <= (long) scale(insidePass) * MOST_REQUESTS)
              && (cost == 0 || tryReserveBytes(cost, scale(insidePass) * MOST_BYTES));
      return reserved;
    } finally {
      if (!reserved) {
        settled(request);
      }
    }
  }

  private static long weight(Request<?> request) {
    return request.countsTowardsLimit() ? 1L << Integer.SIZE | 1 : 1;
  }

  private void requireOpen(boolean insidePass) {
    runtime.failure().check();
    Submitters allowed = submitters;
    if (allowed == Submitters.NOBODY || (allowed == Submitters.CALLBACKS && !insidePass)) {
      throw new IllegalStateException("request on a closed engine");
    }
    requireRunning();
  }

  private boolean tryReserveBytes(long cost, long most) {
    for (long held; (held = bytes.get()) == 0 || held + cost <= most; ) {
      if (bytes.compareAndSet(held, held + cost)) {
        return true;
      }
    }
    return false;
  }

  /** Before a request's callbacks run, so that they can submit its like. */
  void freeBytes(long cost) {
    if (cost > 0) {
      bytes.addAndGet(-cost);
    }
  }

  /** After its callbacks have run. */
  void settled(Request<?> request) {
    counts.addAndGet(-weight(request));
  }

  int unsettled() {
    return (int) counts.get();
  }

  void openTo(Submitters who) {
    submitters = who;
  }

  boolean isClosing() {
    return submitters != Submitters.EVERYONE;
  }

  @Nullable Throwable failure() {
    return failure;
  }

  /** Refuses all later requests, with the first cause. */
  synchronized void stop(Throwable cause) {
    if (failure == null) {
      failure = cause;
    }
  }

  void requireRunning() {
    runtime.failure().check();
    Throwable cause = failure;
    if (cause != null) {
      throw new IllegalStateException("the engine has stopped: " + cause, cause);
    }
  }
}
