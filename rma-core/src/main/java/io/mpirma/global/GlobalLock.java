package io.mpirma.global;

import io.mpirma.Communicator;
import io.mpirma.internal.array.RankQueue;
import io.mpirma.internal.array.Words;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * A fair, reentrant lock that excludes all threads of all ranks. Ranks get it in the order in which
 * they asked, and each waits on its own memory. One that gave up keeps its place if it asks again
 * before its turn. What a holder has put is seen by the next.
 *
 * <p>After {@link #close}, taking it throws {@link IllegalStateException}.
 */
@InheritableMustCall("close")
public final class GlobalLock implements Lock, AutoCloseable {
  /** Its holder is the thread that stands for this rank in the queue. */
  private final ReentrantLock local = new ReentrantLock(true);

  private final Words words;
  private final RankQueue queue;

  @SuppressWarnings("methodref.receiver.bound") // Nothing closes this before it is constructed.
  private GlobalLock(Group group) {
    this.words =
        new Words(
            group,
            "GlobalLock[" + group.size() + " ranks]",
            ElementType.INT64,
            RankQueue.WORDS,
            Collective.CLOSE_LOCK,
            this::vacate);
    this.queue = new RankQueue(words);
  }

  /**
   * Collective. Makes a lock that nobody holds.
   *
   * @param comm the ranks
   * @return the lock, to be closed
   */
  public static GlobalLock create(Communicator comm) {
    return Words.open(comm, Collective.OPEN_LOCK, GlobalLock::new);
  }

  @Override
  @SuppressWarnings("LockNotBeforeTry") // It stays held after this returns.
  public void lock() {
    checkMayWait();
    local.lock();
    join(Waiter.FOR_EVER, false);
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    tryLock(Waiter.FOR_EVER, TimeUnit.NANOSECONDS);
  }

  @Override
  public boolean tryLock() {
    words.checkUsable("tryLock");
    return local.tryLock() && join(0, false);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    checkMayWait();
    long start = System.nanoTime();
    long limit = Math.max(0, unit.toNanos(time));
    boolean held =
        local.tryLock(limit, TimeUnit.NANOSECONDS)
            && join(limit == Waiter.FOR_EVER ? limit : limit - (System.nanoTime() - start), true);
    if (!held && Thread.interrupted()) {
      throw new InterruptedException();
    }
    return held;
  }

  private void checkMayWait() {
    words.checkUsable("lock");
    words.group.runtime().progress().requireOutsidePass("lock()");
  }

  /** Holding the local lock, which it gives up unless it gets the global one. */
  private boolean join(long limitNanos, boolean interruptible) {
    try {
      boolean held = false;
      try {
        held =
            local.getHoldCount() > 1
                || (!queue.closing
                    && (limitNanos <= 0
                        ? queue.tryAcquire()
                        : queue.acquire(limitNanos, interruptible)));
        if (!held && queue.closing) {
          throw new IllegalStateException("lock on a closed " + words.name);
        }
        return held;
      } finally {
        if (!held) {
          local.unlock();
        }
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /**
   * Releases one hold.
   *
   * @throws IllegalMonitorStateException if this thread does not hold the lock
   */
  @Override
  public void unlock() {
    try {
      if (!local.isHeldByCurrentThread()) {
        BrokenProtocol.check();
        throw new IllegalMonitorStateException("this thread does not hold the GlobalLock");
      }
      try {
        if (local.getHoldCount() == 1) {
          words.group.runtime().failure().check();
          queue.release();
        }
      } finally {
        local.unlock();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Returns whether no thread of this rank holds the lock or stands in its queue any more. */
  private boolean vacate() {
    // Before the local lock is looked at, as a thread takes that before it reads this.
    queue.closing = true;
    while (local.isHeldByCurrentThread()) {
      unlock();
    }
    return !local.isLocked();
  }

  /**
   * Not supported; {@link GlobalArray.OfLong#await} waits for a value.
   *
   * @throws UnsupportedOperationException always
   */
  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException(
        "a GlobalLock has no conditions; see GlobalArray's await");
  }

  /**
   * Collective. Releases the lock if this thread holds it, waits for another thread that does, and
   * frees it. Threads that are waiting for it get an {@link IllegalStateException}. A second call
   * does nothing.
   */
  @Override
  public void close() {
    words.close();
  }

  /** {@return the ranks and access path, in no fixed format} */
  @Override
  public String toString() {
    return words.toString();
  }
}
