package io.mpirma.async;

import io.mpirma.internal.window.Deferred;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A window operation. */
final class Transfer extends Request<@Nullable Void> {
  final Deferred operation;

  Transfer(Ledger ledger, Deferred operation) {
    super(ledger, operation.cost());
    this.operation = operation;
  }

  @Override
  boolean withdraw(boolean cancel) {
    return !cancel && operation.out() == null && cost == operation.bytes();
  }

  @Override
  void prepare() {
    operation.hold();
  }

  @Override
  void start(Loop loop) {
    loop.batches.start(this);
  }

  @Override
  void release(boolean reusable) {
    operation.release(reusable);
  }

  @Override
  public String toString() {
    return "a window operation on rank " + operation.rank();
  }
}
