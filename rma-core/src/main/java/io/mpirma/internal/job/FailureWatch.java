package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.progress.Waiter;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The daemon that listens for a failure whatever the program is doing. After one it serves the
 * network, and sees to it that this process gets to its end.
 */
final class FailureWatch implements Runnable {
  private static final long POLL_NANOS = 100_000_000;

  /** Peers may be in the middle of operations on this rank's memory. */
  private static final long SERVING_NANOS = 1_000_000;

  private static final long WARN_NANOS = 1_000_000_000;

  /** A call of the bindings is stuck if so many looks in a row find it. */
  private static final int LOOKS_UNTIL_STUCK = 10;

  private final MpiRuntime runtime;
  private final JobEnd end;
  private final MainThread main;

  // Since when the job has been waiting, and since when for this rank.
  private long waitingSince;
  private long awaitedSince;

  private boolean warned;
  private Set<List<StackTraceElement>> inBindings = Set.of();
  private int looks;

  FailureWatch(MpiRuntime runtime, JobEnd end, MainThread main) {
    this.runtime = runtime;
    this.end = end;
    this.main = main;
  }

  @Override
  public void run() {
    for (long lastLook = System.nanoTime(); !runtime.isFinalized(); ) {
      Waiter.sleep(runtime.failure().hasHappened() ? SERVING_NANOS : POLL_NANOS);
      try {
        runtime.notices.poll();
        long now = System.nanoTime();
        if (now - lastLook >= POLL_NANOS) {
          lastLook = now;
          main.watch();
          look(now);
        }
      } catch (OutOfMemoryError _) {
        // The program may yet free some heap.
      }
    }
  }

  private void look(long now) {
    if (main.hasDied() && !end.hasBegun() && areThreadsIdle()) {
      exit();
    }
    if (!runtime.notices.hasSomeoneLeft()) {
      waitingSince = now;
      awaitedSince = now;
      return;
    }
    if (end.isWaitingForPeers()) {
      awaitedSince = now;
    } else if (!warned && now - awaitedSince > WARN_NANOS) {
      warned = true;
      Log.say(
          "rank %d has failed, and the job waits for rank %d to finish its handlers and shutdown"
                  .formatted(runtime.failure().rank(), runtime.rank)
              + " hooks. -Dio.mpirma.closeTimeout=SECONDS bounds that.");
    }
    if (now - waitingSince > Settings.closeTimeoutNanos()) {
      Log.say("rank " + runtime.rank + " has waited for the job's end" + Waiter.GIVES_UP);
      Comms.abort(Handles.WORLD, 1);
    }
    if (!end.hasBegun() && isStuckInBindings()) {
      Log.say(
          "rank %d is stuck in a call of the Open MPI bindings, since rank %d has failed; it exits"
              .formatted(runtime.rank, runtime.failure().rank()));
      exit();
    }
  }

  /** From a thread of its own, since the exit does not return. */
  private void exit() {
    end.exitOnItsBehalf();
    Thread.ofPlatform().name("mpi-rma-exit").start(() -> System.exit(1));
  }

  /**
   * Whether the threads that keep the JVM alive only wait for work, as those of a pool do: each has
   * no frame of the program, or waits with no limit.
   */
  private static boolean areThreadsIdle() {
    return Thread.getAllStackTraces().entrySet().stream()
        .filter(it -> !it.getKey().isDaemon() && it.getKey().getState() != Thread.State.WAITING)
        .flatMap(it -> Stream.of(it.getValue()))
        .allMatch(frame -> String.valueOf(frame.getModuleName()).matches("(java|jdk)\\..*"));
  }

  /** Only asked once a rank has left, which no collective of all ranks can survive. */
  private boolean isStuckInBindings() {
    Set<List<StackTraceElement>> stacks =
        Thread.getAllStackTraces().values().stream()
            .filter(stack -> stack.length > 0 && stack[0].getClassName().matches("mpi\\.\\w*"))
            .map(List::of)
            .collect(Collectors.toSet());
    looks = Collections.disjoint(stacks, inBindings) ? 0 : looks + 1;
    inBindings = stacks;
    return looks >= LOOKS_UNTIL_STUCK;
  }
}
