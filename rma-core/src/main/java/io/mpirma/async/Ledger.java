package io.mpirma.async;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.job.Progress;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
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
  private final Set<Guest> guests = new HashSet<>();
  private final Set<Request<?>> pending = new LinkedHashSet<>();
  private long bytes;
  private Door door = Door.EVERYONE;
  private volatile @Nullable Throwable failure;

  /** Requests that have been given room, and whose callbacks have not all returned. */
  private int admitted;

  private int occupied;
  private long settled;

  Ledger(int rank) {
    this.rank = rank;
  }

  /** Waits for room, prepares the request and records it. */
  void admit(Request<?> request) {
    if (!tryReserve(request.cost)) {
      int scale = scale();
      String full =
          "rank %d's engine holds its limit of %d MiB of copies or %d requests"
              .formatted(rank, (scale * MOST_BYTES) >> 20, scale * MOST_REQUESTS);
      if (Progress.isOwnThread()) {
        throw new IllegalStateException(
            full + ", and a callback cannot wait for room; submit more as earlier ones complete");
      }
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

  /** The progress thread cannot wait, so it has room that other threads cannot fill. */
  private static int scale() {
    return Progress.isOwnThread() ? 2 : 1;
  }

  void requireRunning() {
    Throwable cause = failure;
    if (cause != null) {
      throw new IllegalStateException("the engine has stopped: " + cause, cause);
    }
  }

  private synchronized boolean tryReserve(long cost) {
    requireRunning();
    if (door == Door.NOBODY || (door == Door.CALLBACKS && !isInCallback())) {
      throw new IllegalStateException("request on a closed engine");
    }
    int scale = scale();
    // A request that copies nothing never waits for bytes: a receive may be what frees them.
    if (occupied >= scale * MOST_REQUESTS
        || (cost > 0 && bytes > 0 && bytes + cost > scale * MOST_BYTES)) {
      return false;
    }
    bytes += cost;
    occupied++;
    admitted++;
    return true;
  }

  private boolean isInCallback() {
    return Progress.isOwnThread() || guests.stream().anyMatch(Guest::vouchesForCaller);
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
    admitted--;
    settled++;
  }

  /** Until {@link #dismiss}, the calling thread counts as unsettled whenever it is active. */
  synchronized Guest hostWaiter(BooleanSupplier active) {
    return host(new Guest(active, true));
  }

  /**
   * The same for a thread that ends a future. Once a close has begun it may submit nothing, or a
   * request that is renewed on each timeout would keep the close from ending.
   */
  synchronized Guest hostEnder() {
    return host(new Guest(() -> true, door == Door.EVERYONE));
  }

  private Guest host(Guest guest) {
    guests.add(guest);
    return guest;
  }

  synchronized void dismiss(Guest guest) {
    guests.remove(guest);
    if (guest.isActive()) {
      settled++;
    }
  }

  synchronized int unsettled() {
    return admitted + (int) guests.stream().filter(Guest::isWorthWaitingFor).count();
  }

  synchronized boolean isSettled() {
    return admitted == 0 && unsettled() == 0;
  }

  /** Names the oldest pending request, for a warning. */
  synchronized String oldest() {
    return pending.isEmpty() ? "a callback" : pending.iterator().next().toString();
  }

  /** Whether no callback can run any more, and so none can submit a request. */
  synchronized boolean isInert() {
    return unsettled() == pending.size() && pending.stream().noneMatch(Request::isAwaited);
  }

  /** Grows whenever a request ends, or a guest has run its callbacks. */
  synchronized long settledCount() {
    return settled;
  }

  synchronized void openTo(Door who) {
    door = who;
  }

  @Nullable Throwable failure() {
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
