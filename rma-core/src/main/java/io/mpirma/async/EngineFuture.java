package io.mpirma.async;

import io.mpirma.RankFailedException;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The future of a request, or a stage derived from one. A thread that waits for it drives MPI, and
 * then sleeps in a way that runs no callbacks.
 */
final class EngineFuture<T> extends TrackedFuture<T> {
  private enum Ending {
    CANCEL,
    VALUE,
    TIMEOUT
  }

  private final EngineTask engine;

  /** Null for a derived stage. */
  private final @Nullable Request<T> request;

  /** What sleeping threads wait for. It is one of this future's dependents. */
  private volatile @Nullable CompletableFuture<Boolean> alarm;

  /** The thread that is running its callbacks for the engine, and whether that is over. */
  private volatile @Nullable Thread deliverer;

  private volatile boolean delivered;

  /** What waits for that. */
  private volatile @Nullable CompletableFuture<Boolean> afterDelivery;

  EngineFuture(EngineTask engine, @Nullable Request<T> request) {
    super(new Demand(request instanceof Receive<?> receive ? receive : null));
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
    demand.count(1);
    try {
      engine
          .runtime
          .waiter()
          .awaitWakeUp(
              () -> {
                engine.ended.completePlain();
                return over.getAsBoolean();
              },
              limitNanos,
              sleep,
              () ->
                  new Awaited(
                      engine.pending.rank,
                      () ->
                          "for "
                              + (request == null ? "a stage of the engine's futures" : request)));
    } finally {
      demand.count(-1);
    }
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
      whenDone(() -> made.complete(true));
      alarm = made;
      return made;
    }
    return known;
  }

  private void whenDone(Runnable action) {
    demand.uncounted(
        () -> {
          var _ = whenComplete((_, _) -> action.run());
        });
  }

  boolean hasCallbacks() {
    return demand.hasStages();
  }

  @Override
  public CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
    return endAfter(timeout, unit, () -> super.completeExceptionally(new TimeoutException()));
  }

  @Override
  public CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
    return endAfter(timeout, unit, () -> super.complete(value));
  }

  private CompletableFuture<T> endAfter(long timeout, TimeUnit unit, BooleanSupplier end) {
    CompletableFuture<Boolean> timer = new CompletableFuture<>();
    var _ = timer.thenRun(() -> endFromOutside(Ending.TIMEOUT, end));
    whenDone(() -> timer.cancel(false));
    var _ = timer.completeOnTimeout(true, timeout, unit);
    return this;
  }

  @Override
  public boolean cancel(boolean interrupt) {
    return endFromOutside(Ending.CANCEL, () -> super.cancel(interrupt)) || isCancelled();
  }

  @Override
  public boolean complete(T value) {
    return endFromOutside(Ending.VALUE, () -> super.complete(value));
  }

  @Override
  public boolean completeExceptionally(Throwable cause) {
    return endFromOutside(Ending.VALUE, () -> super.completeExceptionally(cause));
  }

  /** The JDK's own sets the result without a call of {@link #complete}. */
  @Override
  public CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
    CompletableFuture<T> supplied = new CompletableFuture<>();
    var _ =
        supplied.handle(
            (value, cause) -> cause == null ? complete(value) : completeExceptionally(cause));
    whenDone(() -> supplied.cancel(false)); // A supplier that is too late does not run.
    var _ = supplied.completeAsync(supplier, executor);
    return this;
  }

  @Override
  public void obtrudeValue(T value) {
    requireEnded(complete(value));
    super.obtrudeValue(value);
  }

  @Override
  public void obtrudeException(Throwable cause) {
    requireEnded(completeExceptionally(cause));
    super.obtrudeException(cause);
  }

  private void requireEnded(boolean justNow) {
    if (!justNow && request != null && !isDone()) {
      throw new IllegalStateException(request + " is under way, and its future cannot be forced");
    }
  }

  private boolean endFromOutside(Ending how, BooleanSupplier end) {
    if (isDone() || request != null) {
      return !isDone()
          && request != null
          && request.withdraw(how == Ending.CANCEL)
          && end.getAsBoolean();
    }
    List<Receive<?>> withdrawn = new ArrayList<>();
    Receive<?> arriving = demand.giveUp(withdrawn);
    if (arriving != null && how == Ending.TIMEOUT) {
      // The message comes first, but a later stage may still take too long.
      arriving.future().afterDelivery(() -> endFromOutside(how, end));
    }
    try {
      return arriving == null && end.getAsBoolean();
    } finally {
      withdrawn.forEach(receive -> receive.future().cancel(false));
    }
  }

  /** Of a receive that cannot be withdrawn: whether its stages have yet to see its message. */
  boolean isArriving() {
    return !delivered && !Thread.currentThread().equals(deliverer);
  }

  private void afterDelivery(Runnable action) {
    CompletableFuture<Boolean> gate;
    synchronized (demand) {
      gate = Objects.requireNonNullElseGet(afterDelivery, CompletableFuture::new);
      afterDelivery =
          gate; // Before `delivered` is read, as the engine sets that before it reads this.
    }
    var _ = gate.thenRun(action);
    if (delivered) {
      gate.complete(true);
    }
  }

  @Override
  public <U> CompletableFuture<U> newIncompleteFuture() {
    EngineFuture<U> stage = new EngineFuture<>(engine, null);
    stage.demand.dependOn(demand);
    return stage;
  }

  /** The engine's own way to end it, which does not ask the request. */
  void deliver(T value, @Nullable Throwable failure) {
    deliverer = Thread.currentThread();
    var _ = failure == null ? super.complete(value) : super.completeExceptionally(failure);
    delivered = true;
    CompletableFuture<Boolean> gate = afterDelivery;
    if (gate != null) {
      gate.complete(true);
    }
  }
}
