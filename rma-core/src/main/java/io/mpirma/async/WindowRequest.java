package io.mpirma.async;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.window.QueuedOperation;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A window operation. */
final class WindowRequest extends Request<@Nullable Void> {
  final QueuedOperation operation;

  WindowRequest(EngineTask engine, QueuedOperation operation) {
    super(engine);
    this.operation = operation;
  }

  @Override
  long cost() {
    return operation.cost();
  }

  @Override
  boolean withdraw(boolean cancel) {
    return !cancel && operation.leavesMemoryFree();
  }

  @Override
  void prepare() {
    operation.hold();
  }

  @Override
  void start() {
    engine.flushes.start(this);
  }

  @Override
  void release(boolean reusable) {
    operation.release(reusable);
  }

  @Override
  int peer() {
    return operation.storage().group().trace().inWorld(operation.rank());
  }

  @Override
  void record(Span span) {
    String call =
        switch (operation.kind()) {
          case PUT -> "put";
          case GET -> "get";
          case ADD -> "fetchAdd";
        };
    span.end(call, peer(), operation.bytes());
  }

  @Override
  public String toString() {
    return "a window operation on rank " + operation.rank();
  }
}
