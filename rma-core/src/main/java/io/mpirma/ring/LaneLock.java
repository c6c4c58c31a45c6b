package io.mpirma.ring;

import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A lock for one step on a lane, and the guard of its memory: only the holder touches that by
 * address, and {@link #close} waits for the holder. Unlike the JDK's locks, it costs one atomic
 * operation and not two.
 */
@SuppressWarnings("serial") // Extended only to spare the hot path a load; never serialized.
final class LaneLock extends AtomicInteger {
  private static final int FREE = 0;
  private static final int HELD = 1;
  private static final int PAUSED = 2;
  private static final int CLOSED = 3;

  boolean tryTake() {
    return compareAndSet(FREE, HELD);
  }

  /** Returns false once it is closed. */
  boolean take() {
    return tryTake() || takeLater();
  }

  private boolean takeLater() {
    int[] found = new int[1];
    Waiter.awaitLock(
        () -> (found[0] = compareAndExchange(FREE, HELD)) == FREE || found[0] == CLOSED);
    return found[0] == FREE;
  }

  /**
   * Keeps other takers out but lets a close in, while the holder runs code that may wait for one.
   */
  void pause() {
    setRelease(PAUSED); // Release: the memory is freed only after the holder's accesses.
  }

  /** Returns false if it was closed during the pause. */
  boolean resume() {
    return compareAndSet(PAUSED, HELD);
  }

  /** By the thread that took it. Does nothing if it was closed during a pause. */
  void end() {
    if (getPlain() == HELD) {
      setRelease(FREE); // Release: the next holder sees all that this one did.
    }
  }

  void close() {
    // After an error it may stay held, but then the memory is never freed.
    Waiter.awaitLocally(
        () ->
            compareAndSet(FREE, CLOSED)
                || compareAndSet(PAUSED, CLOSED)
                || BrokenProtocol.exists());
  }
}
