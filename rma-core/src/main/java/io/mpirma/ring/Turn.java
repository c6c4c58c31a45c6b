package io.mpirma.ring;

import io.mpirma.internal.base.Backoff;
import java.util.concurrent.atomic.AtomicBoolean;

/** A lock for one step on a lane. Unlike the JDK's, it costs one atomic operation and not two. */
final class Turn {
  private final AtomicBoolean taken = new AtomicBoolean();

  boolean tryTake() {
    return taken.compareAndSet(false, true);
  }

  void take() {
    if (!tryTake()) {
      long start = System.nanoTime();
      do {
        Backoff.pause(System.nanoTime() - start);
      } while (taken.get() || !tryTake());
    }
  }

  void end() {
    taken.setRelease(false); // Release: the next holder sees all that this one did.
  }
}
