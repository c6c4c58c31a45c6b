package io.mpirma.internal.device;

import java.util.concurrent.atomic.AtomicInteger;

/** Puts off the freeing of something that has been closed until its last use has ended. */
final class Uses {
  private static final int CLOSED = 1 << 30;

  private final AtomicInteger state = new AtomicInteger();
  private final Runnable free;

  Uses(Runnable free) {
    this.free = free;
  }

  /** Returns false once it is closed. */
  boolean tryBegin() {
    return state.getAndUpdate(uses -> uses < CLOSED ? uses + 1 : uses) < CLOSED;
  }

  void end() {
    if (state.decrementAndGet() == CLOSED) {
      free.run();
    }
  }

  boolean isClosed() {
    return state.get() >= CLOSED;
  }

  void close() {
    if (state.getAndUpdate(uses -> uses | CLOSED) == 0) {
      free.run();
    }
  }
}
