package io.mpirma.internal.progress;

import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A wait's condition, which records an event for each peer that the wait turns to. */
final class TracedWait implements BooleanSupplier {
  /** Describing a wait takes microseconds, and has to be done before it ends. */
  private static final long SHORTEST_NANOS = 100_000;

  private final Trace trace;
  private final BooleanSupplier done;
  private final Awaited awaited;
  private Span span;
  private long start = System.nanoTime();
  private int peer;
  private @Nullable String what;

  TracedWait(Trace trace, BooleanSupplier done, Awaited awaited) {
    this.trace = trace;
    this.done = done;
    this.awaited = awaited;
    this.span = trace.begin(Trace.Kind.WAIT);
    this.peer = awaited.peer().getAsInt();
  }

  @Override
  public boolean getAsBoolean() {
    if (what == null && span.isRecorded() && System.nanoTime() - start > SHORTEST_NANOS) {
      what = awaited.subject().get();
    }
    if (done.getAsBoolean()) {
      return true;
    }
    int next = awaited.peer().getAsInt();
    if (next != peer) {
      end();
      span = trace.begin(Trace.Kind.WAIT);
      start = System.nanoTime();
      peer = next;
      what = null;
    }
    return false;
  }

  void end() {
    if (what != null) {
      span.end("rank " + awaited.rank() + " waited " + what, peer, 0);
    }
  }
}
