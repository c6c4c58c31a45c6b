package io.mpirma.async;

import java.util.concurrent.CompletableFuture;

/** Something submitted to an engine, and the future of its result. */
abstract sealed class Request<T> permits Send, Receive, Transfer {
  final Ledger ledger;

  /** The bytes of copies that the engine holds for it. */
  final long cost;

  private final Result result = new Result();

  Request(Ledger ledger, long cost) {
    this.ledger = ledger;
    this.cost = cost;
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

  /** Whether anything runs, or any thread wakes, when this request ends. */
  final boolean isAwaited() {
    return result.getNumberOfDependents() > 0;
  }

  final CompletableFuture<T> future() {
    return result;
  }

  final void succeed(T value) {
    end(true, () -> result.succeed(value));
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
    @Override
    public boolean cancel(boolean interrupt) {
      return withdraw(true) ? super.cancel(interrupt) : isCancelled();
    }

    @Override
    public boolean complete(T value) {
      return withdraw(false) && super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable cause) {
      return withdraw(false) && super.completeExceptionally(cause);
    }

    void succeed(T value) {
      super.complete(value);
    }

    void fail(Throwable cause) {
      super.completeExceptionally(cause);
    }
  }
}
