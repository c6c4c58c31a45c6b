package io.mpirma.internal.job;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.progress.Waiter;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The daemon that listens for a failure whatever the program is doing, and runs the {@link
 * Surveys}. After a failure it serves the network, and sees to it that this process gets to its
 * end.
 */
final class FailureWatch implements Runnable {
  private static final long POLL_NANOS = 100_000_000;

  /** Peers may be in the middle of operations on this rank's memory. */
  private static final long SERVING_NANOS = 1_000_000;

  private static final long WARN_NANOS = 1_000_000_000;

  /** A thread stands still if so many looks in a row find it so. */
  private static final int LOOKS_UNTIL_STILL = 10;

  /**
   * Every call of the bindings but a rank's own reads and writes of a file, with which a handler
   * may be saving.
   */
  private static final Pattern WAITS_FOR_A_PEER =
      Pattern.compile("mpi\\.(?!File\\.(read|write)(At|Shared)?$)\\w+\\.\\w+");

  private final MpiRuntime runtime;
  private final JobEnd end;
  private final MainThread main;

  // Since when the job has been waiting, and since when for this rank.
  private long waitingSince;
  private long awaitedSince;

  private boolean warned;
  private Set<List<StackTraceElement>> inBindings = Set.of();
  private int looks;
  private int idleLooks;

  FailureWatch(MpiRuntime runtime, JobEnd end, MainThread main) {
    this.runtime = runtime;
    this.end = end;
    this.main = main;
  }

  @Override
  public void run() {
    boolean surveying = false;
    for (long lastLook = System.nanoTime(); !runtime.isFinalized(); ) {
      Waiter.sleep(surveying || runtime.failure().hasHappened() ? SERVING_NANOS : POLL_NANOS);
      try {
        runtime.notices.poll();
        long now = System.nanoTime();
        if (now - lastLook >= POLL_NANOS) {
          lastLook = now;
          main.watch();
          ExitCall.listen();
          look(now);
        }
        surveying = runtime.surveys.advance();
      } catch (OutOfMemoryError _) {
        // The program may yet free some heap.
      }
    }
  }

  private void look(long now) {
    if (main.hasDied() && !isEnding() && areThreadsIdle()) {
      Log.say(
          "rank "
              + runtime.rank
              + " exits, since its main thread has died and the others are idle");
      exit();
    }
    if (!runtime.notices.hasSomeoneLeft()) {
      waitingSince = now;
      awaitedSince = now;
      return;
    }
    if (end.state() == JobEnd.State.VOTING) {
      awaitedSince = now;
    } else if (!warned && now - awaitedSince > WARN_NANOS) {
      warned = true;
      Log.say(
          "%s, and the job waits for rank %s to finish its handlers and shutdown"
                  .formatted(runtime.failure().describe(), runtime.rank)
              + " hooks. -Dio.mpirma.closeTimeout=SECONDS bounds that.");
    }
    if (now - waitingSince > Settings.closeTimeoutNanos()) {
      Log.say("rank " + runtime.rank + " has waited for the job's end" + Waiter.GIVES_UP);
      Comms.abort(Handles.WORLD, 1);
    }
    if (!isEnding() && isStuckInBindings()) {
      Log.say(
          "rank %s is stuck in a call of the Open MPI bindings, since %s; it exits"
              .formatted(runtime.rank, runtime.failure().describe()));
      exit();
    }
  }

  private boolean isEnding() {
    return end.state() != JobEnd.State.RUNNING || ExitCall.made().isPresent();
  }

  private void exit() {
    runtime.claim.failTheJob();
    ExitCall.makeOnItsBehalf();
  }

  /** Whether the threads that keep the JVM alive have only been waiting for work. */
  private boolean areThreadsIdle() {
    boolean idle = threadsThatKeepTheJvm().allMatch(FailureWatch::waitsForWork);
    idleLooks = idle ? idleLooks + 1 : 0;
    return idleLooks >= LOOKS_UNTIL_STILL;
  }

  /** A pool's worker between two tasks has no frame of the program either, but is not parked. */
  private static boolean waitsForWork(List<StackTraceElement> stack) {
    List<StackTraceElement> inJdk =
        stack.stream()
            .takeWhile(frame -> String.valueOf(frame.getModuleName()).matches("(java|jdk)\\..*"))
            .toList();
    return stack.isEmpty()
        || (stack.getFirst().isNativeMethod()
            && !inJdk.isEmpty()
            && (inJdk.size() == stack.size()
                || inJdk.getLast().getMethodName().matches("take(First|Last)?|accept")));
  }

  private static Stream<List<StackTraceElement>> threadsThatKeepTheJvm() {
    return Thread.getAllStackTraces().entrySet().stream()
        .filter(it -> !it.getKey().isDaemon())
        .map(it -> List.of(it.getValue()));
  }

  /** Only asked once a rank has left, which no collective of all ranks can survive. */
  private boolean isStuckInBindings() {
    Set<List<StackTraceElement>> stacks =
        threadsThatKeepTheJvm()
            .filter(
                stack ->
                    !stack.isEmpty()
                        && WAITS_FOR_A_PEER
                            .matcher(
                                stack.getFirst().getClassName()
                                    + "."
                                    + stack.getFirst().getMethodName())
                            .matches())
            .collect(Collectors.toSet());
    looks = Collections.disjoint(stacks, inBindings) ? 0 : looks + 1;
    inBindings = stacks;
    return looks >= LOOKS_UNTIL_STILL;
  }
}
