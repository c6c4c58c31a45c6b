package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Barrier;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.progress.Unwinding;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.SilentExit;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * What a process does when it exits with MPI unfinalized. After a clean end of {@code main} it lets
 * the pending closes finish. Otherwise it says why, and fails the job: finalizing could wait for
 * ever.
 */
final class ExitWatch {
  private static final long LINGER_NANOS = 3_000_000_000L;

  /** Longer than a rank that has thrown takes to get out of its close. */
  private static final long GRACE_NANOS = 1_500_000_000;

  /** Longer than it takes to show its exception, if a finally block then waits too. */
  private static final long SHOWING_NANOS = 2_500_000_000L;

  private final boolean owner;
  final int rank = Comms.rank(Handles.WORLD);
  private final Set<Thread> watched = Collections.newSetFromMap(new WeakHashMap<>());
  private volatile @Nullable MpiRuntime runtime;
  private volatile boolean died;
  private boolean armed;

  /** The call in which {@code main} was stuck with its exception, if the job ends for that. */
  private volatile @Nullable StackTraceElement stuckAt;

  /** How often an operation has failed because its peer had closed. */
  final AtomicLong peerCloses = new AtomicLong();

  ExitWatch(boolean owner) {
    this.owner = owner;
  }

  void install(MpiRuntime running) {
    runtime = running;
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(() -> exiting(running), "mpi-rma-exit"));
    } catch (IllegalStateException _) {
      // MPI is being started by a shutdown hook, which will have to close it too.
    }
  }

  /**
   * An exception may be on its way up this thread, and from there to the main one. If either dies
   * of it the process must exit, whatever other threads would keep it alive.
   */
  synchronized void watchThisThread() {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (isMain(thread)) {
        watch(thread);
      }
    }
    watch(Thread.currentThread());
  }

  private static boolean isMain(Thread thread) {
    return thread.getName().equals("main");
  }

  private void watch(Thread thread) {
    Thread.UncaughtExceptionHandler before = thread.getUncaughtExceptionHandler();
    if (before != null && watched.add(thread)) {
      thread.setUncaughtExceptionHandler(
          (dying, exception) -> {
            before.uncaughtException(dying, exception);
            diedOfException(dying);
          });
    }
  }

  /** Does what the death of {@code thread} would, if it ever got out of its call. */
  void dieOf(Thread thread, Unwinding held) {
    stuckAt = held.call();
    MpiRuntime running = runtime;
    try {
      if (running != null) {
        Thread.ofPlatform().daemon().start(() -> haltSoon(running));
        // Or a handler or shutdown hook that closes something would wait behind that thread.
        running.breakage.mark(Handles.WORLD, "main has thrown");
      }
      Thread.UncaughtExceptionHandler handler = thread.getUncaughtExceptionHandler();
      if (handler != null) {
        handler.uncaughtException(thread, held.exception());
      }
    } finally {
      System.exit(1);
    }
  }

  /** A shutdown hook may wait for the stuck thread, or for a lock that it holds. */
  private static void haltSoon(MpiRuntime running) {
    long start = System.nanoTime();
    Waiter.awaitLocally(() -> System.nanoTime() - start >= GRACE_NANOS);
    SilentExit.makeFailure(running.hasBegunFinalizing());
    Runtime.getRuntime().halt(1);
  }

  private void diedOfException(Thread thread) {
    MpiRuntime running = runtime;
    if (running != null
        && (running.breakage.isAnyBroken()
            || !running
                .waiter()
                .awaitSilently(running.closes::isEmpty, isMain(thread) ? 0 : GRACE_NANOS))) {
      died = true;
      // From a thread of its own, since this one may be a shutdown hook that the exit waits for.
      Thread.ofPlatform().daemon(false).start(() -> System.exit(1));
    }
  }

  private void exiting(MpiRuntime running) {
    Map<Thread, StackTraceElement[]> stacks = Thread.getAllStackTraces();
    boolean signalled =
        stacks.keySet().stream().anyMatch(it -> it.getName().matches("SIG.* handler"));
    Optional<StackTraceElement> exitCall =
        stacks.values().stream().flatMap(stack -> callerOfExit(stack).stream()).findFirst();
    if (!signalled && !died && exitCall.isEmpty()) {
      running.closes.awaitAll();
    }
    if (!signalled && !running.isFinalized() && stuckAt == null) {
      linger(running);
    }
    synchronized (this) {
      armed = isFailure(running);
      if (armed && signalled) {
        ProcessExit.keepStatus(); // The launcher is ending the job because of another rank.
      } else if (armed) {
        SilentExit.makeFailure(running.hasBegunFinalizing());
        ProcessExit.say("mpi-rma: rank " + rank + explanation(running, exitCall));
      }
    }
  }

  /** A shutdown hook of the program, which runs beside ours, may yet have closed everything. */
  synchronized void reconsider(MpiRuntime running) {
    if (armed && !isFailure(running)) {
      armed = false;
      ProcessExit.keepStatus();
    }
  }

  private boolean isFailure(MpiRuntime running) {
    return stuckAt != null
        || (!running.isFinalized()
            && (owner
                || running.breakage.isAnyBroken()
                || !running.resources.inClosingOrder().isEmpty()));
  }

  /**
   * The launcher ends the job at the first exit, and an uncaught exception is printed just before
   * the shutdown hooks run. So the ranks of a mismatch wait there for each other, and one that has
   * timed out, or found a peer closed, gives that peer the time to show the cause.
   */
  private void linger(MpiRuntime running) {
    Waiter waiter = running.waiter();
    List<Long> mismatched = running.breakage.mismatched();
    if (!mismatched.isEmpty() && Environment.hasThreads()) {
      List<Barrier> barriers = mismatched.stream().map(Barrier::new).toList();
      waiter.awaitSilently(() -> barriers.stream().allMatch(Barrier::isDone), LINGER_NANOS);
    } else if (peerCloses.get() > 0) {
      waiter.awaitSilently(() -> false, LINGER_NANOS);
    } else if (!mismatched.isEmpty() || waiter.hasGivenUp()) {
      waiter.awaitSilently(() -> false, SHOWING_NANOS);
    }
  }

  private String explanation(MpiRuntime running, Optional<StackTraceElement> exitCall) {
    if (stuckAt != null) {
      return " ends the job because of its exception above, which a wait held back at " + stuckAt;
    }
    if (running.breakage.isAnyBroken()) {
      return " leaves MPI unfinalized, because a collective failed";
    }
    if (died) {
      return " ends the job because of its exception above"
          + (peerCloses.get() > 0 ? "; a peer had closed early, and may have thrown first" : "");
    }
    long objects =
        running.resources.inClosingOrder().stream()
            .filter(resource -> resource.closing != Collective.CLOSE_COMMUNICATOR)
            .count();
    return exitCall
            .map(at -> " called System.exit at " + at.toString().replaceFirst(".*/", ""))
            .orElse(" ended its main method")
        + " with MPI still running and "
        + objects
        + " window(s), ring(s) or engine(s) open"
        + (running.closes.isEmpty()
            ? "; close them and Mpi first, with try-with-resources"
            : ", since an exception left their closes pending");
  }

  private static Optional<StackTraceElement> callerOfExit(StackTraceElement[] stack) {
    for (int i = stack.length - 2; i >= 0; i--) {
      if (stack[i].getMethodName().equals("exit")
          && stack[i].getClassName().startsWith("java.lang.")) {
        return Optional.of(stack[i + 1]);
      }
    }
    return Optional.empty();
  }
}
