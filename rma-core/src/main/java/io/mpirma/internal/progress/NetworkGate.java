package io.mpirma.internal.progress;

import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Lets one thread at a time make MPI calls that cross a network. Threads that are in MPI together
 * spin on its locks, and sixteen get a thousandth of one's rate.
 *
 * <p>Handing the gate to a sleeping thread costs as much as an operation, so a thread may come back
 * through it for a time slice while others wait, in order of arrival.
 */
final class NetworkGate {
  private static final long FIRST_SLEEP_NANOS = 200_000;
  private static final long SLICE_NANOS = 3_000_000;

  /**
   * An operation that outlasts this may be waiting for a peer that needs another's, so it loses the
   * gate.
   */
  private static final long LONGEST_HOLD_NANOS = 20_000_000;

  private final AtomicReference<@Nullable Thread> holder = new AtomicReference<>();
  private final ReentrantLock queue = new ReentrantLock(true);

  /** The head of the queue, and whether the gate is kept for it. */
  private volatile @Nullable Thread next;

  private volatile boolean reserved;

  /** Whether the holder came through the queue, and so may well not come back. */
  private volatile boolean queued;

  boolean isHeld() {
    return holder.get() != null;
  }

  void enter() {
    if (reserved || !holder.compareAndSet(null, Thread.currentThread())) {
      enterInTurn();
    }
  }

  private void enterInTurn() {
    Thread self = Thread.currentThread();
    queue.lock();
    try {
      next = self;
      for (long start = System.nanoTime(), waited = 0;
          !holder.compareAndSet(null, self);
          waited = System.nanoTime() - start) {
        if (waited > LONGEST_HOLD_NANOS) {
          holder.set(self);
          break;
        }
        if (waited > SLICE_NANOS && !reserved) {
          reserved = true; // The gate is tried once more, in case its holder has just missed this.
        } else {
          Waiter.sleep(Math.min(FIRST_SLEEP_NANOS + waited, SLICE_NANOS));
        }
      }
      queued = true;
    } finally {
      reserved = false;
      next = null;
      queue.unlock();
    }
  }

  void leave() {
    holder.compareAndSet(Thread.currentThread(), null);
    if (reserved || queued) {
      queued = false;
      Thread head = next;
      if (head != null) {
        LockSupport.unpark(head);
      }
    }
  }
}
