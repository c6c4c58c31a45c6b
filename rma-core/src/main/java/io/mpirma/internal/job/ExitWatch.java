package io.mpirma.internal.job;

import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.WordExchange;
import io.mpirma.internal.quirk.SilentExit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * What a process does when it exits with MPI unfinalized: it says why, and fails the job. It never
 * finalizes, which could wait for ever.
 */
final class ExitWatch {
  private static final long LINGER_NANOS = 5_000_000_000L;
  private static final List<Long> MISMATCHED = new CopyOnWriteArrayList<>();

  private ExitWatch() {}

  static void install(boolean owner) {
    int rank = Comms.rank(Handles.WORLD);
    boolean threads = Environment.hasThreads();
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> exiting(rank, owner, threads), "mpi-rma-exit"));
  }

  /**
   * The launcher ends the job at the first exit, and an uncaught exception is printed just before
   * the shutdown hooks run. So the ranks of a mismatch wait there for each other.
   */
  static void lingerWithPeersOf(long comm) {
    MISMATCHED.add(comm);
  }

  private static void exiting(int rank, boolean owner, boolean threads) {
    if (Lifecycle.isFinalized()) {
      return;
    }
    // The C library's exit handlers tear MPI's transports down under any thread that is in them.
    Progress.halt();
    Map<Thread, StackTraceElement[]> stacks = Thread.getAllStackTraces();
    if (stacks.keySet().stream().anyMatch(thread -> thread.getName().matches("SIG.* handler"))) {
      return; // The launcher is ending the job because of another rank.
    }
    long start = System.nanoTime();
    for (long comm : MISMATCHED) {
      if (Stranded.isAnyFreed()) {
        Patience.poll(() -> false, start, LINGER_NANOS);
      } else if (threads) {
        Patience.poll(WordExchange.reduce(comm, Handles.MAX, 0)::isDone, start, LINGER_NANOS);
      } else {
        Patience.poll(() -> false, start, LINGER_NANOS / 5);
      }
    }
    List<Resource> open = Resource.stillOpen();
    if (Lifecycle.isBroken() || owner || !open.isEmpty()) {
      System.err.println("mpi-rma: rank " + rank + explanation(stacks, open));
      SilentExit.makeFailure();
    }
  }

  private static String explanation(Map<Thread, StackTraceElement[]> stacks, List<Resource> open) {
    if (Lifecycle.isBroken()) {
      return " leaves MPI unfinalized, because a collective failed";
    }
    long objects = open.stream().filter(r -> r.closing() != Collective.CLOSE_COMMUNICATOR).count();
    return stacks.values().stream()
            .flatMap(stack -> callerOfExit(stack).stream())
            .findFirst()
            .map(at -> " called System.exit at " + at.toString().replaceFirst(".*/", ""))
            .orElse(" ended its main method")
        + " with MPI still running and "
        + objects
        + " window(s), ring(s) or engine(s) open; close them and Mpi first, with"
        + " try-with-resources";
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
