package io.mpirma.internal.array;

import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.window.WordAtomics;
import java.util.function.BooleanSupplier;

/**
 * The queue of ranks behind a {@code GlobalLock}: Mellor-Crummey and Scott's, where a waiter may
 * leave. It then marks its node, and whoever releases the lock to that node passes it on. One
 * thread of a rank uses it at a time. A link is a rank plus 1, or 0 for none.
 */
public final class RankQueue {
  public static final int WORDS = 32;

  // Each rank's node, and on rank 0 the tail, in a cache line of its own.
  private static final int STATE = 0;
  private static final int NEXT = 1;
  private static final int TAIL = 16;

  // A state. The releaser adds GRANTED, and so learns whether the waiter has left.
  private static final long WAITING = 0;
  private static final long LEFT = 1;
  private static final long GRANTED = 2;
  private static final long PASSED = 4;

  private final Words words;
  private final WordAtomics atomics;
  private final int self;

  // Made once, so that a wait allocates nothing.
  private final BooleanSupplier granted;
  private final BooleanSupplier over;
  private final BooleanSupplier overOrInterrupted;
  private final BooleanSupplier linked;
  private final Awaited whoWaits;

  /** Whether this rank left, and its node may still be in the queue. */
  private boolean left;

  /** Once set, a waiter leaves the queue. */
  public volatile boolean closing;

  public RankQueue(Words words) {
    this.words = words;
    this.atomics = words.atomics;
    this.self = words.group.rank();
    this.granted = () -> words.peek(STATE) == GRANTED;
    this.over = () -> closing || words.peek(STATE) == GRANTED;
    this.overOrInterrupted =
        () -> closing || words.peek(STATE) == GRANTED || Thread.currentThread().isInterrupted();
    this.linked = () -> words.peek(NEXT) != 0;
    this.whoWaits = new Awaited(words.group.rank(), () -> "for a GlobalLock");
  }

  public boolean tryAcquire() {
    if (left && atomics.read(self, STATE) == LEFT) {
      return false;
    }
    resetNode();
    return atomics.compareAndSwap(0, TAIL, 0, self + 1L) == 0;
  }

  /**
   * Returns false if the limit passes first, or the thread is {@code interruptible} and
   * interrupted.
   */
  public boolean acquire(long limitNanos, boolean interruptible) {
    if (left && atomics.compareAndSwap(self, STATE, LEFT, WAITING) == LEFT) {
      left = false; // Back in its old place.
    } else {
      resetNode();
      long before = atomics.swap(0, TAIL, self + 1L);
      if (before == 0) {
        return true;
      }
      atomics.swap((int) before - 1, NEXT, self + 1L);
    }
    try {
      words
          .group
          .runtime()
          .waiter()
          .await(interruptible ? overOrInterrupted : over, limitNanos, whoWaits);
    } finally {
      left =
          !granted.getAsBoolean() && atomics.compareAndSwap(self, STATE, WAITING, LEFT) == WAITING;
    }
    return !left;
  }

  private void resetNode() {
    if (left) {
      words.awaitPeer(() -> words.peek(STATE) == PASSED);
      left = false;
    }
    words.storage.store(ElementType.INT64, self, NEXT, 0);
    words.storage.store(ElementType.INT64, self, STATE, WAITING);
  }

  public void release() {
    int next = successorOf(self);
    while (next >= 0 && atomics.reduce(next, STATE, GRANTED, Reduction.SUM) == LEFT) {
      int passed = next;
      next = successorOf(passed);
      atomics.swap(passed, STATE, PASSED);
    }
  }

  /** The rank after the head of the queue; or -1, and the queue is then empty. */
  private int successorOf(int head) {
    if (link(head) == 0) {
      if (atomics.compareAndSwap(0, TAIL, head + 1L, 0) == head + 1L) {
        return -1;
      }
      words.awaitPeer(head == self ? linked : () -> link(head) != 0);
    }
    return (int) atomics.read(head, NEXT) - 1; // A load may see half of MPI's write.
  }

  private long link(int rank) {
    return rank == self ? words.peek(NEXT) : atomics.read(rank, NEXT);
  }
}
