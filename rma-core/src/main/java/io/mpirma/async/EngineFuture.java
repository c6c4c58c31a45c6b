package io.mpirma.async;

import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The future of a request, or a stage derived from one. A thread that waits for it drives MPI, and
 * then sleeps in a way that runs no callbacks.
 */
final class EngineFuture<T> extends CompletableFuture<T> {
  private final EngineTask engine;

  /** Null for a derived stage. */
  private final @Nullable Request<T> request;

  /** What sleeping threads wait for. It is one of this future's dependents. */
  private volatile @Nullable CompletableFuture<Boolean> alarm;

  EngineFuture(EngineTask engine, @Nullable Request<T> request) {
    this.engine = engine;
    this.request = request;
  }

  @Override
  public T join() {
    Span wait = beginWait();
    if (!isDoneWhileAwake(Waiter.FOR_EVER)) {
      alarm().join();
    }
    endWait(wait);
    return super.join();
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    Span wait = beginWait();
    try {
      if (Thread.currentThread().isInterrupted() ? !isDone() : !isDoneWhileAwake(Waiter.FOR_EVER)) {
        alarm().get();
      }
    } finally {
      endWait(wait);
    }
    return super.get();
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    long start = System.nanoTime();
    long limit = unit.toNanos(timeout);
    Span wait = beginWait();
    try {
      if (Thread.currentThread().isInterrupted() ? !isDone() : !isDoneWhileAwake(limit)) {
        alarm().get(Math.max(limit, 0) - (System.nanoTime() - start), TimeUnit.NANOSECONDS);
      }
    } finally {
      endWait(wait);
    }
    return super.get();
  }

  private Span beginWait() {
    return engine.runtime.trace().begin(Trace.Kind.WAIT);
  }

  private void endWait(Span wait) {
    if (wait.isRecorded()) {
      wait.end(
          request == null ? "a stage of the engine's futures" : request,
          request == null ? Span.NO_PEER : request.peer(),
          0);
    }
  }

  private boolean isDoneWhileAwake(long limitNanos) {
    if (isDone() || engine.runtime.waiter().awaitAwake(this::isDone, limitNanos)) {
      return true;
    }
    engine.runtime.progress().wake(true);
    return false;
  }

  private synchronized CompletableFuture<Boolean> alarm() {
    CompletableFuture<Boolean> known = alarm;
    if (known == null) {
      CompletableFuture<Boolean> made = new CompletableFuture<>();
      var _ = whenComplete((_, _) -> made.complete(true));
      alarm = made;
      return made;
    }
    return known;
  }

  /** Whether completing it runs code of the program. Only the count knows of {@code allOf}. */
  boolean hasCallbacks() {
    int sleepers = alarm == null ? 0 : 1;
    return getNumberOfDependents() > sleepers;
  }

  @Override
  public boolean cancel(boolean interrupt) {
    return endFromOutside(true, () -> super.cancel(interrupt)) || isCancelled();
  }

  @Override
  public boolean complete(T value) {
    return endFromOutside(false, () -> super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable cause) {
    return endFromOutside(false, () -> super.completeExceptionally(cause));
  }

  /**
   * Once a close has begun its callbacks may submit nothing, or a request that is renewed on each
   * timeout would keep the close from ending.
   */
  private boolean endFromOutside(boolean cancel, BooleanSupplier end) {
    return !isDone()
        && engine.pending.outside.run(
            !engine.pending.isClosing(),
            () -> (request == null || request.withdraw(cancel)) && end.getAsBoolean());
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    return new EngineFuture<>(engine, null);
  }

  // The engine's own ways to end it, which do not ask the request.

  void succeed(T value) {
    super.complete(value);
  }

  void fail(Throwable cause) {
    super.completeExceptionally(cause);
  }
}
