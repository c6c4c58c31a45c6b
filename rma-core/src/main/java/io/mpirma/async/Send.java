package io.mpirma.async;

import io.mpirma.internal.window.Buffer;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A tagged message to send. */
final class Send extends Request<@Nullable Void> {
  final int rank;
  final int tag;
  final Buffer data;

  /** Whether MPI has been given it. Guarded by the loop. */
  boolean started;

  Send(Ledger ledger, int rank, int tag, Buffer data) {
    super(ledger, data.cost());
    this.rank = rank;
    this.tag = tag;
    this.data = data;
  }

  @Override
  boolean withdraw(boolean cancel) {
    return !cancel && cost == data.bytes();
  }

  @Override
  Optional<MemorySegment.Scope> lentScope() {
    return started ? data.nativeScope() : Optional.empty();
  }

  @Override
  void prepare() {
    data.copyIn();
  }

  @Override
  void start(Loop loop) {
    loop.outgoing.add(this);
  }

  @Override
  void release(boolean reusable) {
    if (reusable) {
      data.free();
    }
  }

  @Override
  public String toString() {
    return "the send to rank " + rank + " with tag " + tag;
  }
}
