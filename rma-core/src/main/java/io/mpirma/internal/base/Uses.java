package io.mpirma.internal.base;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Counts the calls that are using something, so that whoever closes it knows when they have ended.
 */
public final class Uses {
  private static final int CLOSED = Integer.MIN_VALUE;

  /** The count and the flag share a word, so a use and a close cannot miss each other. */
  private final AtomicInteger state = new AtomicInteger();

  private final AtomicReference<@Nullable Runnable> free = new AtomicReference<>();

  public Uses() {}

  /** {@code free} runs once, when this is closed and the last use has ended. */
  public Uses(Runnable free) {
    this.free.set(free);
  }

  /** Returns false while it is closed. */
  public boolean tryBegin() {
    if (state.getAndIncrement() >= 0) {
      return true;
    }
    end();
    return false;
  }

  public void begin(String call, String thing) {
    if (!tryBegin()) {
      throw new IllegalStateException(call + " on a closed " + thing);
    }
  }

  public void end() {
    var _ = freeIfIdle(state.decrementAndGet());
  }

  public boolean isClosed() {
    return state.get() < 0;
  }

  /** Refuses later uses, and returns whether all have ended. It may be called until they have. */
  public boolean close() {
    return freeIfIdle(state.updateAndGet(uses -> uses | CLOSED));
  }

  public void reopen() {
    state.updateAndGet(uses -> uses & ~CLOSED);
  }

  private boolean freeIfIdle(int now) {
    Runnable last = now == CLOSED ? free.getAndSet(null) : null;
    if (last != null) {
      last.run();
    }
    return now == CLOSED;
  }
}
