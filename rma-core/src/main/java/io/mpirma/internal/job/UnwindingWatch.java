package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.progress.Unwinding;
import io.mpirma.internal.progress.Waiter;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Deals with a thread that holds an exception back in a call that cannot be left pending, such as a
 * collective or {@code MPI_Finalize} in a {@code finally} block. It shows the exception, and ends
 * the job if the program is sure to die of it.
 */
final class UnwindingWatch {
  private static final long SAMPLE_NANOS = 100_000_000;
  private static final long HELD_NANOS = 500_000_000;

  // Patterns of the classes on a stack.
  private static final String LIBRARY = "io\\.mpirma\\.(internal|async)\\..*";
  private static final String BINDINGS = "mpi\\.\\w*";
  private static final String DOWNCALL = ".*\\.DowncallStub.*";

  private final Map<Thread, Unwinding> watched = new ConcurrentHashMap<>();
  private final ExitWatch exit;
  private volatile @Nullable Throwable lastShown;
  private volatile @Nullable Thread finalizer;

  UnwindingWatch(ExitWatch exit) {
    this.exit = exit;
  }

  // Each of these three speaks of the current thread.

  void waitsLong() {
    Unwinding.current()
        .ifPresent(
            held -> {
              if (held.isFatal()) {
                watch(held);
              } else {
                show(held);
              }
            });
  }

  void leftAClosePending() {
    Unwinding.current().filter(Unwinding::isFatal).ifPresent(this::watch);
  }

  /** The program has called {@code MPI_Finalize} itself, which may or may not wait. */
  void finalizes() {
    finalizer = Thread.currentThread();
    Unwinding.current().ifPresent(this::watch);
  }

  private void watch(Unwinding held) {
    Thread thread = Thread.currentThread();
    if (watched.put(thread, held) == null) {
      Thread.ofPlatform().name("mpi-rma-unwinding").daemon().start(() -> awaitStuck(thread));
    }
  }

  /** Work of the thread's own, such as saving its state, may take as long as it likes. */
  private void awaitStuck(Thread thread) {
    long free = System.nanoTime();
    for (Unwinding held; (held = watched.get(thread)) != null; Waiter.sleep(SAMPLE_NANOS)) {
      // Only this dump has every frame, and those of a downcall.
      StackTraceElement[] stack = Thread.getAllStackTraces().get(thread);
      if (stack == null || !(held.isFatal() || Arrays.asList(stack).contains(held.call()))) {
        watched.remove(thread);
      } else if (!isInMpi(thread, stack, held)) {
        free = System.nanoTime();
      } else if (System.nanoTime() - free >= HELD_NANOS) {
        if (held.isFatal()) {
          exit.dieOf(thread, held);
        } else {
          show(held);
        }
        watched.remove(thread);
      }
    }
  }

  /** After its call, it may wait in the bindings in a later block, where nothing would tell. */
  private boolean isInMpi(Thread thread, StackTraceElement[] stack, Unwinding held) {
    return has(stack, BINDINGS)
        || (Arrays.asList(stack).contains(held.call())
            && (has(stack, LIBRARY) || (thread.equals(finalizer) && has(stack, DOWNCALL))));
  }

  private static boolean has(StackTraceElement[] stack, String classes) {
    return Arrays.stream(stack).anyMatch(frame -> frame.getClassName().matches(classes));
  }

  private void show(Unwinding held) {
    if (!held.exception().equals(lastShown)) {
      lastShown = held.exception();
      Log.warn(
          "rank %d waits for its peers at %s, which holds back the exception below."
                  .formatted(exit.rank, held.call())
              + " It goes on waiting, since the program may survive that. If the peers cannot come,"
              + " move the call to the end of its try block.",
          held.exception());
    }
  }
}
