package io.mpirma.async;

import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Allowance;
import java.util.concurrent.atomic.AtomicInteger;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Counts an engine's requests, and decides whether another may join them. Any thread may call it.
 */
final class PendingRequests {
  private static final int MOST_REQUESTS = 1 << 24;
  private static final long LIMIT_BYTES = 256L << 20;

  /** A callback cannot wait, so it has room that other threads cannot fill. */
  private static final long CALLBACK_BYTES = 2 * LIMIT_BYTES;

  /** The room of a request that copies less. */
  private static final long LEAST_BYTES = 1024;

  /** Who may submit. */
  enum Submitters {
    EVERYONE,
    CALLBACKS,
    NOBODY
  }

  /** Guarded by the pass: started requests that have not ended, oldest first. */
  final Chain<Request<?>> started = new Chain<>();

  final int rank;
  private final MpiRuntime runtime;
  private final Allowance allowance = new Allowance(LIMIT_BYTES);

  /** The requests that have been counted in, and whose callbacks have not all returned. */
  private final AtomicInteger unsettled = new AtomicInteger();

  /** Guarded by the pass. */
  private long callbackBytes;

  private volatile Submitters submitters = Submitters.EVERYONE;
  private volatile @Nullable Throwable failure;

  PendingRequests(int rank, MpiRuntime runtime) {
    this.rank = rank;
    this.runtime = runtime;
  }

  /** Counts a request in, or throws. */
  void count(boolean insidePass) {
    int count = unsettled.incrementAndGet(); // Before the checks: a close refuses before it counts.
    try {
      runtime.failure().check();
      Submitters allowed = submitters;
      if (allowed == Submitters.NOBODY || (allowed == Submitters.CALLBACKS && !insidePass)) {
        throw new IllegalStateException("request on a closed engine");
      }
      requireRunning();
      if (count > MOST_REQUESTS) {
        throw new IllegalStateException(
            "rank %s's engine holds its limit of %s pending requests; post receives as earlier ones complete"
                .formatted(rank, MOST_REQUESTS));
      }
    } catch (RuntimeException | Error e) {
      settled();
      throw e;
    }
  }

  /**
   * Counts a request in and prepares it, if there is room. A receive, which makes room, needs none.
   */
  boolean tryAdmit(Request<?> request, boolean insidePass) {
    count(insidePass);
    boolean admitted = false;
    try {
      if (request instanceof Receive<?> || tryHoldRoom(request, insidePass)) {
        request.prepare();
        admitted = true;
      }
      return admitted;
    } finally {
      if (!admitted) {
        freeRoom(request);
        settled();
      }
    }
  }

  private boolean tryHoldRoom(Request<?> request, boolean insidePass) {
    long room = Math.max(request.cost(), LEAST_BYTES);
    request.placeInAllowance = allowance.place();
    request.ofCallback = insidePass;
    if (insidePass && callbackBytes >= CALLBACK_BYTES) {
      throw new IllegalStateException(
          ("rank %s's engine holds its limit of %s MiB of requests from callbacks, which cannot"
                  + " wait for room; submit more as earlier ones complete")
              .formatted(rank, CALLBACK_BYTES >> 20));
    } else if (insidePass) {
      callbackBytes += room;
    } else if (!allowance.tryHold(room, System.nanoTime())) {
      return false;
    }
    request.room = room;
    return true;
  }

  /** Before a request's callbacks run, so that they can submit its like. */
  void freeRoom(Request<?> request) {
    if (request.ofCallback) {
      callbackBytes -= request.room;
    } else if (request.room > 0) {
      allowance.release(request.room, request.placeInAllowance);
    }
  }

  /** After a request's callbacks have run. */
  void settled() {
    unsettled.decrementAndGet();
  }

  int unsettled() {
    return unsettled.get();
  }

  String describeLimit() {
    return "the engine holds its " + allowance + " of sends and window operations";
  }

  /** For a message. It reads without the pass, which a callback may be holding up. */
  String describeOldest() {
    Request<?> oldest = started.first();
    return oldest == null || oldest.future().isDone() ? "a callback" : oldest.toString();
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
