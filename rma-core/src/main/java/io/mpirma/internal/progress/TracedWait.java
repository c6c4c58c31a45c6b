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
    this.peer = awaited.peer();
  }

  @Override
  public boolean getAsBoolean() {
    if (what == null && span.isRecorded() && System.nanoTime() - start > SHORTEST_NANOS) {
      what = awaited.describe();
    }
    if (done.getAsBoolean()) {
      return true;
    }
    int next = awaited.peer();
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
      span.end(asEnded(what), peer, 0);
    }
  }

  /** A warning is about a wait that goes on, and guesses why. An event is about one that ended. */
  private static String asEnded(String warning) {
    int guess = warning.indexOf(" (they may be");
    return (guess < 0 ? warning : warning.substring(0, guess))
        .replaceAll("is still (wait|drain)ing", "$1ed");
  }
}
