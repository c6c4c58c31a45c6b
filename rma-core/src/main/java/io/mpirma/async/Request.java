package io.mpirma.async;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Something submitted to an engine, and the future of its result. */
abstract sealed class Request<T> permits Send, Receive, WindowRequest, Reduce {
  final EngineTask engine;

  // The room that it holds: how much, at which place, and whether it is that of the callbacks.
  long room;
  long placeInAllowance;
  boolean ofCallback;

  private final EngineFuture<T> future;
  private final Span span;

  // Guarded by the pass.
  Chain.@Nullable Node<Request<?>> place;

  private boolean ended;

  private @Nullable T value;
  private @Nullable Throwable failure;

  @SuppressWarnings({
    "argument",
    "assignment"
  }) // The future asks this request nothing before it is submitted.
  Request(EngineTask engine) {
    this.engine = engine;

    this.span = engine.runtime.trace().begin(Trace.Kind.REQUEST);
    this.future = new EngineFuture<>(engine, this);
  }

  /** The bytes that {@link #prepare} copies. */
  long cost() {
    return 0;
  }

  /**
   * On the submitting thread, in the place of a pass. Returns true if it needs neither preparing
   * nor starting.
   */
  boolean startAtOnce() {
    return false;
  }

  /** On the submitting thread, once there is room. Leaves nothing to release if it throws. */
  void prepare() {}

  /** Inside a pass, or in the place of one. */
  abstract void start();

  /** With {@code reusable} false, MPI may still use its buffers, which must then leak. */
  abstract void release(boolean reusable);

  /**
   * Whether the caller may end the future now. That tells the caller that its buffers are free, so
   * a request that still uses one refuses. After a {@code cancel}, nothing may take place.
   */
  abstract boolean withdraw(boolean cancel);

  /**
   * In the world, since a window may have another communicator than the engine. Negative for any
   * rank.
   */
  abstract int peer();

  /** Ends the span of one that succeeded. */
  abstract void record(Span span);

  final EngineFuture<T> future() {
    return future;
  }

  // These two end it, and leave its future to the end of the pass. Only the first call counts.

  final void succeed(T result) {
    if (!ended) {
      value = result;
      if (Trace.isOn()) {
        record(span);
      }
      end(true);
    }
  }

  final void fail(Throwable cause, boolean reusable) {
    if (!ended) {
      failure = cause;
      end(reusable);
    }
  }

  private void end(boolean reusable) {
    ended = true;
    release(reusable);
    if (place != null) {
      place.remove();
    }
    engine.ended.add(this);
  }

  /** Runs the callbacks. */
  @SuppressWarnings("argument") // Without a failure, the value is what succeed was given.
  void completeFuture() {
    future.deliver(value, failure);
  }
}
