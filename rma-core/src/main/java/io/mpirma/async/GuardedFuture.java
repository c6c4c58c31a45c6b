package io.mpirma.async;

import io.mpirma.internal.job.Progress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A future that the progress thread may not wait for, since only that thread completes it. Any
 * other waiter may run some of its callbacks when it wakes, and so is known to the ledger.
 */
class GuardedFuture<T> extends CompletableFuture<T> {
  private final Ledger ledger;

  GuardedFuture(Ledger ledger) {
    this.ledger = ledger;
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
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new GuardedFuture<>(ledger);
  }

  private Guest beginWait() {
    Progress.refuseOnOwnThread("waiting for a future");
    return ledger.host(this::isDone);
  }
}
