package io.mpirma.async;

import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Something submitted to an engine, and the future of its result. */
abstract sealed class Request<T> permits Send, Receive, Transfer {
  final Ledger ledger;

  /** The bytes of copies that the engine holds for it. */
  final long cost;

  private final Result result;

  Request(Ledger ledger, long cost) {
    this.ledger = ledger;
    this.cost = cost;
    this.result = new Result(ledger);
  }

  /** On the submitting thread, once there is room. Leaves nothing to release if it throws. */
  abstract void prepare();

  /** On the progress thread. */
  abstract void start(Loop loop);

  /** With {@code reusable} false, MPI may still use its buffers, which must then leak. */
  abstract void release(boolean reusable);

  /**
   * Whether the caller may end the future now. That tells the caller that its buffers are free, so
   * a request that still uses one refuses. After a {@code cancel}, nothing may take place.
   */
  abstract boolean withdraw(boolean cancel);

  /** The scope of the caller's segment, if MPI may have been given its address for a message. */
  Optional<MemorySegment.Scope> lentScope() {
    return Optional.empty();
  }

  /** Whether anything runs, or any thread wakes, when this request ends. */
  final boolean isAwaited() {
    return result.getNumberOfDependents() > 0;
  }

  final CompletableFuture<T> future() {
    return result;
  }

  final void succeed(T value) {
    Throwable cause = ledger.failure();
    if (cause == null) {
      end(true, () -> result.succeed(value));
    } else {
      fail(cause, true); // Its peer may have thrown it away.
    }
  }

  final void fail(Throwable cause, boolean reusable) {
    end(reusable, () -> result.fail(cause));
  }

  /** Ends a request whose future the caller has ended. */
  final void drop() {
    end(true, () -> {});
  }

  /** Its room is free before its callbacks run, but it counts as pending until they have. */
  private void end(boolean reusable, Runnable complete) {
    if (ledger.remove(this)) {
      try {
        release(reusable);
        complete.run();
      } finally {
        ledger.settled();
      }
    }
  }

  /** Asks the request before it lets a caller, or {@code orTimeout}, end it. */
  private final class Result extends GuardedFuture<T> {
    Result(Ledger ledger) {
      super(ledger);
    }

    @Override
    boolean mayEnd(boolean cancel) {
      return withdraw(cancel);
    }
  }
}
