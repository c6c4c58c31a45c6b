package io.mpirma.async;

import io.mpirma.RmaException;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Waiter;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Counts an engine's requests, and decides whether another may join them. Any thread may call it.
 */
final class PendingRequests {
  private static final int MOST_REQUESTS = 1 << 18;
  private static final long MOST_BYTES = 256L << 20;

  /** Who may submit. */
  enum Submitters {
    EVERYONE,
    CALLBACKS,
    NOBODY
  }

  private final int rank;
  private final MpiRuntime runtime;
  private final AtomicLong bytes = new AtomicLong();

  /** Requests that have been given room, and whose callbacks have not all returned. */
  private final AtomicInteger unsettled = new AtomicInteger();

  private volatile Submitters submitters = Submitters.EVERYONE;
  private volatile @Nullable Throwable failure;

  PendingRequests(int rank, MpiRuntime runtime) {
    this.rank = rank;
    this.runtime = runtime;
  }

  /** Waits for room, and prepares the request. */
  void admit(Request<?> request, boolean insidePass) {
    if (!tryReserve(request.cost, insidePass)) {
      int scale = scale(insidePass);
      String full =
          "rank %d's engine holds its limit of %d MiB of copies or %d requests"
              .formatted(rank, (scale * MOST_BYTES) >> 20, scale * MOST_REQUESTS);
      if (insidePass) {
        throw new IllegalStateException(
            full + ", and a callback cannot wait for room; submit more as earlier ones complete");
      }
      if (!runtime
          .waiter()
          .await(() -> tryReserve(request.cost, false), () -> full + "; a submitter still waits")) {
        throw new RmaException(full + "; a submitter has waited" + Waiter.GIVES_UP);
      }
    }
    try {
      request.prepare();
    } catch (RuntimeException | Error e) {
      freeBytes(request.cost);
      settled();
      throw e;
    }
  }

  /** A pass cannot wait, so it has room that other threads cannot fill. */
  private static int scale(boolean insidePass) {
    return insidePass ? 2 : 1;
  }

  private boolean tryReserve(long cost, boolean insidePass) {
    // Counted before the checks, as a close refuses before it counts.
    boolean room = unsettled.incrementAndGet() <= scale(insidePass) * MOST_REQUESTS;
    boolean reserved = false;
    try {
      requireOpen(insidePass);
      // A request that copies nothing never waits for bytes: a receive may be what frees them.
      reserved = room && (cost == 0 || tryReserveBytes(cost, scale(insidePass) * MOST_BYTES));
      return reserved;
    } finally {
      if (!reserved) {
        settled();
      }
    }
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
  void settled() {
    unsettled.decrementAndGet();
  }

  int unsettled() {
    return unsettled.get();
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
