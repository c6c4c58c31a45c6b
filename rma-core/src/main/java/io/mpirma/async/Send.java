package io.mpirma.async;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.window.Buffer;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A tagged message to send. */
final class Send extends Request<@Nullable Void> {
  final int rank;
  final int tag;
  final Buffer data;

  Send(EngineTask engine, int rank, int tag, Buffer data) {
    super(engine, data.cost());
    this.rank = rank;
    this.tag = tag;
    this.data = data;
  }

  @Override
  boolean withdraw(boolean cancel) {
    return !cancel && cost == data.bytes();
  }

  @Override
  void prepare() {
    data.copyIn();
  }

  @Override
  void start() {
    engine.outgoing.add(this);
  }

  @Override
  void release(boolean reusable) {
    data.release(reusable);
  }

  @Override
  int peer() {
    return engine.trace.inWorld(rank);
  }

  @Override
  void record(Span span) {
    span.end("send", peer(), data.bytes());
  }

  @Override
  public String toString() {
    return "the send to rank " + rank + " with tag " + tag;
  }
}
