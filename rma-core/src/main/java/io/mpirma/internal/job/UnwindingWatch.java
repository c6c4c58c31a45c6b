package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.progress.Unwinding;
import io.mpirma.internal.progress.Waiter;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Watches a thread that holds an exception back in a call that cannot be left pending, such as a
 * collective or {@code MPI_Finalize} in a {@code finally} block. If the thread stays in MPI, it
 * shows the exception; and if the program is sure to die of that, it ends the job.
 */
final class UnwindingWatch {
  private static final long SAMPLE_NANOS = 50_000_000;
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

  /** Watches the current thread, if it is unwinding. */
  void look() {
    Thread thread = Thread.currentThread();
    // Of several, the outermost came first.
    Unwinding found =
        Unwinding.current().reversed().stream()
            .max(Comparator.comparing(Unwinding::uncaught))
            .orElse(null);
    if (found != null && watched.put(thread, found) == null) {
      Thread.ofPlatform().name("mpi-rma-unwinding").daemon().start(() -> watch(thread));
    }
  }

  /** As {@link #look}, where the program has called {@code MPI_Finalize} itself. */
  void lookBeforeFinalize() {
    finalizer = Thread.currentThread();
    look();
  }

  private void watch(Thread thread) {
    long free = System.nanoTime();
    for (Unwinding held; (held = watched.get(thread)) != null; Waiter.sleep(SAMPLE_NANOS)) {
      StackTraceElement[] stack = thread.getStackTrace();
      boolean inCall = Arrays.asList(stack).contains(held.call());
      // A process survives the death of any other thread.
      boolean fatal =
          held.uncaught()
              && stack.length > 0
              && stack[stack.length - 1].getMethodName().equals("main");
      // A later finally block may wait in the bindings, where nothing would look again.
      boolean over = !inCall && !fatal;
      if (!(inCall ? isInMpi(thread, stack) : has(stack, BINDINGS))) {
        free = System.nanoTime();
      } else if (!over && System.nanoTime() - free >= HELD_NANOS) {
        report(thread, held, fatal);
        over = true;
      }
      if (over && watched.remove(thread, held)) {
        return;
      }
    }
  }

  private boolean isInMpi(Thread thread, StackTraceElement[] stack) {
    return has(stack, LIBRARY)
        || has(stack, BINDINGS)
        // Only a dump of all threads shows the frames of the program's own downcall.
        || (thread.equals(finalizer)
            && has(Thread.getAllStackTraces().getOrDefault(thread, stack), DOWNCALL));
  }

  private static boolean has(StackTraceElement[] stack, String classes) {
    return Arrays.stream(stack).anyMatch(frame -> frame.getClassName().matches(classes));
  }

  private void report(Thread thread, Unwinding held, boolean fatal) {
    if (held.exception().equals(lastShown)) {
      return;
    }
    lastShown = held.exception();
    if (fatal) {
      exit.dieOf(thread, held);
    } else {
      Log.warn(
          "rank %d holds this exception back at %s, and goes on waiting there, since the program may survive it"
              .formatted(exit.rank, held.call()),
          held.exception());
    }
  }
}
