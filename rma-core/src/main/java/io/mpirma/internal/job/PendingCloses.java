package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.progress.Unwinding;
import io.mpirma.internal.progress.Waiter;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Runs closes, and keeps those that an exception could not wait for. Each of these goes on in a
 * thread of its own, so the program may catch the exception and wait for its peers in any way.
 */
final class PendingCloses {
  /** A close that {@code leaver} has left to {@code runner}. */
  private record Pending(Group group, Thread leaver, Thread runner) {}

  private final List<Pending> pending = new CopyOnWriteArrayList<>();
  private final Waiter waiter;
  private final ExitWatch exit;
  private final UnwindingWatch unwinding;

  PendingCloses(Waiter waiter, ExitWatch exit, UnwindingWatch unwinding) {
    this.unwinding = unwinding;
    this.waiter = waiter;
    this.exit = exit;
  }

  /** Returns when the close has ended, or is pending. */
  void run(Close close) {
    try {
      completeOrLeave(close);
    } catch (RuntimeException e) {
      throw Unwinding.keepCause(e);
    }
  }

  private void completeOrLeave(Close close) {
    List<Pending> earlier = before(close.group);
    BooleanSupplier arrived = () -> close.advance(haveEnded(earlier));
    boolean ended =
        close.complete(
            () ->
                (earlier.isEmpty() || !Environment.hasThreads() || !Unwinding.isUnderWay())
                    ? await(close, arrived, Environment.hasThreads())
                    : arrived.getAsBoolean());
    if (!ended) {
      leave(close, () -> close.complete(() -> await(close, arrived, false)));
    }
  }

  /** Returns false if the close {@code mayLeave}, and should. */
  private boolean await(Close close, BooleanSupplier arrived, boolean mayLeave) {
    Waiter.Outcome outcome;
    if (mayLeave) {
      outcome = waiter.awaitInClose(arrived, close.awaited());
    } else {
      outcome =
          waiter.await(arrived, close.awaited()) ? Waiter.Outcome.DONE : Waiter.Outcome.TIMED_OUT;
    }
    if (outcome == Waiter.Outcome.TIMED_OUT) {
      throw close.group.agreement().giveUp(close.describeWait());
    }
    return outcome == Waiter.Outcome.DONE;
  }

  private void leave(Close close, Runnable rest) {
    Runnable finish =
        () -> {
          try {
            rest.run();
          } catch (RuntimeException e) {
            // It would have been suppressed by the exception that left this close pending.
            Log.warn("a close that was left pending has failed: " + e);
          } finally {
            pending.removeIf(it -> it.runner().equals(Thread.currentThread()));
          }
        };
    Thread runner = Thread.ofPlatform().name("mpi-rma-close").daemon().unstarted(finish);
    close.leftPending();
    pending.add(new Pending(close.group, Thread.currentThread(), runner));
    exit.watchThisThread();
    runner.start();
    unwinding.leftAClosePending();
  }

  /** Those that come first in the order of a group's collectives, or of this thread's. */
  private List<Pending> before(@Nullable Group group) {
    Thread self = Thread.currentThread();
    return pending.stream()
        .filter(it -> !it.runner().equals(self))
        .filter(it -> it.group().equals(group) || it.leaver().equals(self))
        .toList();
  }

  private boolean haveEnded(List<Pending> some) {
    return Collections.disjoint(some, pending);
  }

  /** The pending closes warn and time out by themselves. */
  void awaitThoseBefore(@Nullable Group group) {
    if (!pending.isEmpty()) {
      List<Pending> earlier = before(group);
      waiter.awaitSilently(() -> haveEnded(earlier), Waiter.FOR_EVER);
    }
  }

  /** Waits for all but the one that this thread is running. */
  void awaitAll() {
    Thread self = Thread.currentThread();
    waiter.awaitSilently(
        () -> pending.stream().allMatch(it -> it.runner().equals(self)), Waiter.FOR_EVER);
  }

  boolean isEmpty() {
    return pending.isEmpty();
  }
}
