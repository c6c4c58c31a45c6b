package io.mpirma.async;

import io.mpirma.internal.collective.InPlaceCollectives;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.window.Buffer;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/** An {@code allReduce} of the engine. */
final class Reduce extends Request<@Nullable Void> {
  private final Consumer<InPlaceCollectives> collective;
  private final @Nullable Buffer buffer;

  /** Whether MPI may have blocks of the buffer, which it keeps if the collective ends half-way. */
  private volatile boolean lent;

  /** {@code buffer} is what it reduces, unless that is an array. */
  Reduce(EngineTask engine, @Nullable Buffer buffer, Consumer<InPlaceCollectives> collective) {
    super(engine);
    this.buffer = buffer;
    this.collective = collective;
  }

  /** Blocks. */
  void run(InPlaceCollectives on) {
    lent = true;
    try {
      collective.accept(on);
    } catch (IllegalArgumentException refusal) {
      lent = false;
      throw refusal;
    }
    lent = false;
    if (buffer != null) {
      buffer.copyOut();
    }
  }

  @Override
  long cost() {
    return buffer == null ? 0 : buffer.cost();
  }

  @Override
  void prepare() {
    if (buffer != null) {
      buffer.copyIn();
    }
  }

  @Override
  boolean withdraw(boolean cancel) {
    return false;
  }

  @Override
  void start() {
    engine.reductions.add(this);
  }

  @Override
  void release(boolean reusable) {
    if (buffer != null) {
      buffer.release(!lent);
    }
  }

  @Override
  int peer() {
    return Span.NO_PEER;
  }

  @Override
  void record(Span span) {
    span.end("allReduce", Span.NO_PEER, 0);
  }

  @Override
  public String toString() {
    return "an allReduce of the engine";
  }
}
