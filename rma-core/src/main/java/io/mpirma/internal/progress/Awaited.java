package io.mpirma.internal.progress;

import io.mpirma.internal.trace.Span;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

/**
 * What a thread waits for.
 *
 * @param rank the rank that waits, in the communicator that the subject speaks of
 * @param subject words that follow a form of "wait", such as "for a lock"
 * @param detail what holds it up, such as a limit, in words that name no rank; or nothing
 * @param peer the rank in the world that holds it up just now, or {@link Span#NO_PEER}
 */
public record Awaited(
    int rank, Supplier<String> subject, Supplier<String> detail, IntSupplier peer) {
  public Awaited(int rank, Supplier<String> subject) {
    this(rank, subject, () -> Span.NO_PEER);
  }

  public Awaited(int rank, Supplier<String> subject, IntSupplier peer) {
    this(rank, subject, () -> "", peer);
  }

  /** For an exception. */
  public String describe() {
    return "rank " + rank + " is still waiting " + subject.get() + detail.get();
  }
}
