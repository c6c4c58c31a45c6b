package io.mpirma.async;

import io.mpirma.internal.job.Progress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A future that the progress thread may not wait for, since only that thread completes it. */
class GuardedFuture<T> extends CompletableFuture<T> {
  @Override
  public T join() {
    refuseToBlock();
    return super.join();
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    refuseToBlock();
    return super.get();
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    refuseToBlock();
    return super.get(timeout, unit);
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new GuardedFuture<>();
  }

  private void refuseToBlock() {
    if (!isDone()) {
      Progress.refuseOnOwnThread("waiting for a future");
    }
  }
}
