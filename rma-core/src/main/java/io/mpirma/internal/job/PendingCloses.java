package io.mpirma.internal.job;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.RankFailedException;
import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Waiter;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Runs closes. One that an exception caused goes on in a thread of its own, so that the exception
 * is not held back, and the program may catch it and wait for its peers in any way.
 */
final class PendingCloses {
  /** A close that {@code leaver} has left to {@code runner}. */
  private record Pending(Group group, Thread leaver, Thread runner) {}

  private final List<Pending> pending = new CopyOnWriteArrayList<>();
  private final int rank;
  private final Waiter waiter;

  PendingCloses(int rank, Waiter waiter) {
    this.rank = rank;
    this.waiter = waiter;
  }

  /** Returns when the close has ended, or is pending. */
  void run(Close close) {
    if (BrokenProtocol.exists()) {
      close.group.runtime().notices.poll();
    }
    List<Pending> earlier = before(close.group);
    Runnable wait =
        () -> {
          if (close.advance(false)) {
            return;
          }
          close.group.runtime().completeSends();
          if (!waiter.awaitInClose(() -> close.advance(haveEnded(earlier)), close.awaited())) {
            throw close.group.agreement().giveUp(close.awaited());
          }
        };
    if (close.exception.isPresent()
        && Environment.hasThreads()
        && !close.group.runtime().failure().hasHappened()) {
      close.begin();
      leave(close.group, () -> close.complete(wait));
    } else {
      close.complete(wait);
    }
  }

  private void leave(Group group, Runnable rest) {
    Runnable finish =
        () -> {
          try {
            rest.run();
          } catch (RankFailedException | CollectiveMismatchException _) {
            // The program's next call on the communicator throws it.
          } catch (RuntimeException e) {
            // It would have been suppressed by the exception that left this close pending.
            Log.warn("a close that was left pending has failed: " + e);
          } finally {
            pending.removeIf(it -> it.runner().equals(Thread.currentThread()));
          }
        };
    Thread runner = Thread.ofPlatform().name("mpi-rma-close").daemon().unstarted(finish);
    pending.add(new Pending(group, Thread.currentThread(), runner));
    runner.start();
  }

  /** Those that come first in the order of a group's collectives, or of this thread's. */
  private List<Pending> before(@Nullable Group group) {
    Thread self = Thread.currentThread();
    return pending.stream()
        .filter(it -> it.group().equals(group) || it.leaver().equals(self))
        .toList();
  }

  private boolean haveEnded(List<Pending> some) {
    return Collections.disjoint(some, pending);
  }

  /** The pending closes time out by themselves. */
  void awaitThoseBefore(@Nullable Group group) {
    if (!pending.isEmpty()) {
      List<Pending> earlier = before(group);
      Awaited what = new Awaited(rank, () -> "for a close that was left pending");
      waiter.await(() -> haveEnded(earlier), Waiter.FOR_EVER, what);
    }
  }

  /** Each of them ends by itself when a rank fails. */
  void awaitAll() {
    Waiter.awaitLocally(pending::isEmpty);
  }

  boolean isEmpty() {
    return pending.isEmpty();
  }
}
