package io.mpirma.async;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.job.Progress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Which requests are pending, and whether another may join them. Any thread may call it. */
final class Ledger {
  static final int MOST_REQUESTS = 1 << 18;
  static final long MOST_BYTES = 256L << 20;

  /** Who may submit. */
  enum Door {
    EVERYONE,
    CALLBACKS,
    NOBODY
  }

  private final int rank;
  private final Set<Request<?>> pending = new LinkedHashSet<>();
  private long bytes;
  private Door door = Door.EVERYONE;
  private @Nullable Throwable failure;

  /** Requests that have been given room, and whose callbacks have not all returned. */
  private int unsettled;

  private int occupied;
  private long settled;

  Ledger(int rank) {
    this.rank = rank;
  }

  /** Waits for room, prepares the request and records it. */
  void admit(Request<?> request) {
    if (!tryReserve(request.cost)) {
      String full =
          "rank %d's engine holds its limit of %d MiB of copies or %d requests"
              .formatted(rank, MOST_BYTES >> 20, MOST_REQUESTS);
      Progress.refuseOnOwnThread(full + ", so another request");
      if (!Patience.await(
          () -> tryReserve(request.cost), () -> full + "; a submitter still waits")) {
        throw Failure.OTHER.of(full + "; the submitter gives up, as -Dio.mpirma.closeTimeout asks");
      }
    }
    try {
      request.prepare();
    } catch (RuntimeException | Error e) {
      vacate(request.cost);
      settled();
      throw e;
    }
    Throwable cause = enter(request);
    if (cause != null) {
      request.fail(cause, true);
    }
  }

  private synchronized boolean tryReserve(long cost) {
    if (failure != null) {
      throw new IllegalStateException("the engine has stopped: " + failure, failure);
    }
    if (door == Door.NOBODY || (door == Door.CALLBACKS && !Progress.isOwnThread())) {
      throw new IllegalStateException("request on a closed engine");
    }
    // A callback cannot wait, so it has room that other threads cannot fill.
    int scale = Progress.isOwnThread() ? 2 : 1;
    // A request that copies nothing never waits for bytes: a receive may be what frees them.
    if (occupied >= scale * MOST_REQUESTS
        || (cost > 0 && bytes > 0 && bytes + cost > scale * MOST_BYTES)) {
      return false;
    }
    bytes += cost;
    occupied++;
    unsettled++;
    return true;
  }

  private synchronized @Nullable Throwable enter(Request<?> request) {
    pending.add(request);
    return failure;
  }

  private synchronized void vacate(long cost) {
    bytes -= cost;
    occupied--;
  }

  /** Returns whether the request was pending; if so, the caller ends it and calls settled. */
  synchronized boolean remove(Request<?> request) {
    boolean was = pending.remove(request);
    if (was) {
      vacate(request.cost);
    }
    return was;
  }

  synchronized void settled() {
    unsettled--;
    settled++;
  }

  synchronized int unsettled() {
    return unsettled;
  }

  /** Whether no callback can run any more, and so none can submit a request. */
  synchronized boolean isInert() {
    return unsettled == pending.size() && pending.stream().noneMatch(Request::isAwaited);
  }

  /** Grows whenever a request ends. */
  synchronized long settledCount() {
    return settled;
  }

  synchronized void openTo(Door who) {
    door = who;
  }

  synchronized @Nullable Throwable failure() {
    return failure;
  }

  /** Refuses all later requests with {@code cause}, and returns those that are pending. */
  synchronized List<Request<?>> stop(Throwable cause) {
    if (failure == null) {
      failure = cause;
    }
    return List.copyOf(pending);
  }
}
