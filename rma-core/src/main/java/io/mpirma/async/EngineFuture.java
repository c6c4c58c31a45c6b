package io.mpirma.async;

import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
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
    await(this::isDone, Waiter.FOR_EVER, this::sleep);
    return super.join();
  }

  @Override
  public T get() throws InterruptedException, ExecutionException {
    try {
      return get(Waiter.FOR_EVER, TimeUnit.NANOSECONDS);
    } catch (TimeoutException e) {
      throw new AssertionError("292 years have passed", e);
    }
  }

  @Override
  public T get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    await(
        () -> isDone() || Thread.currentThread().isInterrupted(),
        Math.max(0, unit.toNanos(timeout)),
        this::sleepInterruptibly);
    if (isDone()) {
      return super.get();
    }
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    throw new TimeoutException();
  }

  /** Ignores interrupts, and keeps them set. */
  private void sleep(long nanos) {
    boolean interrupted = false;
    for (long start = System.nanoTime(), left = nanos;
        left > 0 && !isDone();
        left = nanos - (System.nanoTime() - start)) {
      sleepInterruptibly(left);
      interrupted |= Thread.interrupted();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private void sleepInterruptibly(long nanos) {
    try {
      alarm().get(nanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException _) {
      // The caller finds that it is not done.
    }
  }

  /** Drives the engine for a while, and then leaves that to the progress thread. */
  private void await(BooleanSupplier over, long limitNanos, LongConsumer sleep) {
    if (over.getAsBoolean()) {
      return;
    }
    Span span = engine.runtime.trace().begin(Trace.Kind.WAIT);
    engine.runtime.waiter().awaitWakeUp(over, limitNanos, sleep);
    if (request == null) {
      span.end("a stage of the engine's futures", Span.NO_PEER, 0);
    } else {
      span.end(request, request.peer(), 0);
    }
  }

  /** A sleeper waits on this, so that it is not taken for a callback and runs none. */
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
