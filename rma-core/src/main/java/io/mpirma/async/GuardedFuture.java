package io.mpirma.async;

import io.mpirma.internal.job.Progress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/**
 * A future that the progress thread may not wait for, since only that thread completes it. Any
 * other thread that waits for it or ends it may run its callbacks, and so is known to the ledger.
 */
class GuardedFuture<T> extends CompletableFuture<T> {
  private static final ScopedValue<Boolean> FAILING = ScopedValue.newInstance();

  private final Ledger ledger;

  GuardedFuture(Ledger ledger) {
    this.ledger = ledger;
  }

  /** Fails futures one by one, so a callback that waited for a later one would never return. */
  static void withoutWaits(Runnable failAll) {
    ScopedValue.where(FAILING, true).run(failAll);
  }

  @Override
  public T join() {
    if (isDone()) {
      return super.join();
    }
    Guest waiter = beginWait();
    try {
      return super.join();
    } finally {
      ledger.dismiss(waiter);
    }
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    if (isDone()) {
      return super.get();
    }
    Guest waiter = beginWait();
    try {
      return super.get();
    } finally {
      ledger.dismiss(waiter);
    }
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    if (isDone()) {
      return super.get(timeout, unit);
    }
    Guest waiter = beginWait();
    try {
      return super.get(timeout, unit);
    } finally {
      ledger.dismiss(waiter);
    }
  }

  @Override
  public boolean cancel(boolean interrupt) {
    return endAsGuest(true, () -> super.cancel(interrupt)) || isCancelled();
  }

  @Override
  public boolean complete(T value) {
    return endAsGuest(false, () -> super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable cause) {
    return endAsGuest(false, () -> super.completeExceptionally(cause));
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new GuardedFuture<>(ledger);
  }

  /** Whether a caller, or {@code orTimeout}, may end it now. */
  boolean mayEnd(boolean cancel) {
    return true;
  }

  /** By the engine, which needs no leave. */
  final void succeed(T value) {
    super.complete(value);
  }

  final void fail(Throwable cause) {
    super.completeExceptionally(cause);
  }

  /**
   * The callbacks run on this thread, perhaps after the progress thread has dropped the request.
   */
  private boolean endAsGuest(boolean cancel, BooleanSupplier end) {
    if (isDone()) {
      return false;
    }
    Guest guest = ledger.hostEnder();
    try {
      return mayEnd(cancel) && end.getAsBoolean();
    } finally {
      ledger.dismiss(guest);
    }
  }

  private Guest beginWait() {
    Progress.refuseOnOwnThread("waiting for a future");
    if (FAILING.isBound()) {
      throw new IllegalStateException(
          "waiting for a future would block the thread that is failing the requests of a stopped"
              + " engine");
    }
    return ledger.hostWaiter(this::isDone);
  }
}
