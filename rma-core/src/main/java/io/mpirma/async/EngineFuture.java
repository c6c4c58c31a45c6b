package io.mpirma.async;

import io.mpirma.RankFailedException;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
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

  /** Whether a stage has been derived from it, and so completing it runs code of the program. */
  private volatile boolean derived;

  EngineFuture(EngineTask engine, @Nullable Request<T> request) {
    this.engine = engine;
    this.request = request;
  }

  @Override
  public T join() {
    await(this::isDone, Waiter.FOR_EVER, this::sleep);
    RankFailedException told = failedRank();
    if (told != null) {
      throw new CompletionException(told);
    }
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
    RankFailedException told = failedRank();
    if (told != null) {
      throw new ExecutionException(told);
    } else if (isDone()) {
      return super.get();
    }
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    throw new TimeoutException();
  }

  /** If that has ended it: a new exception, with the frames of the waiting thread. */
  private @Nullable RankFailedException failedRank() {
    return state() == State.FAILED && exceptionNow() instanceof RankFailedException first
        ? new RankFailedException(first.rank(), String.valueOf(first.getMessage()))
        : null;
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
    engine
        .runtime
        .waiter()
        .awaitWakeUp(
            () -> {
              engine.completePlainFutures();
              return over.getAsBoolean();
            },
            limitNanos,
            sleep,
            () ->
                engine.firstLongWait(
                    request == null ? "a stage of the engine's futures" : request));
    if (request == null) {
      span.end("a stage of the engine's futures", Span.NO_PEER, 0);
    } else {
      span.end(request, request.peer(), 0);
    }
  }

  /** A sleeper waits on this, so that it runs no callback. */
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

  boolean hasCallbacks() {
    return derived;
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

  private boolean endFromOutside(boolean cancel, BooleanSupplier end) {
    return !isDone() && (request == null || request.withdraw(cancel)) && end.getAsBoolean();
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    derived = true;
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
