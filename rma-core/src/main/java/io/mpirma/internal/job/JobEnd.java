package io.mpirma.internal.job;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.HostPipe;
import io.mpirma.internal.ffi.McaVariable;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.ffi.Vote;
import io.mpirma.internal.job.Ballot.Reason;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.SilentExit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * How the ranks end together, whether by finalizing MPI or by the JVM's exit. A launcher kills the
 * job at the first failing exit, so each rank casts a {@link Ballot}, waits for the outcome, and
 * then meets the others in a barrier. At an exit, that barrier comes after the last shutdown hook.
 */
final class JobEnd {
  private final MpiRuntime runtime;
  private final FailureNotices notices;
  private final Failure failure;
  private final MainThread main;
  private final boolean owner;

  /** Empty until this rank has cast its ballot. */
  private volatile Optional<Ballot> own = Optional.empty();

  private List<Vote> votes = List.of();
  private volatile boolean waiting;
  private volatile boolean begun;
  private volatile boolean onItsBehalf;
  private volatile boolean failsTheJob;
  private volatile boolean closed;

  /** Whether steps are set for the exit, which would call an MPI that is finalized. */
  private boolean exitUsesMpi;

  private boolean ended;

  /** The job's claim when the program finalized MPI, which its own end may yet outrank. */
  private long afterFinalize = Ballot.NO_CLAIM;

  private HostPipe pipe = HostPipe.NONE;

  JobEnd(
      MpiRuntime runtime, FailureNotices notices, Failure failure, MainThread main, boolean owner) {
    this.runtime = runtime;
    this.notices = notices;
    this.failure = failure;
    this.main = main;
    this.owner = owner;
  }

  void install() {
    ExitCall.listen();
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(this::exiting, "mpi-rma-exit"));
    } catch (IllegalStateException _) {
      // MPI is being started by a shutdown hook, which will have to close it too.
    }
  }

  boolean hasBegun() {
    return begun;
  }

  boolean isWaitingForPeers() {
    return waiting;
  }

  /** The next {@code System.exit} is the library's, and its status no choice of the program. */
  void exitOnItsBehalf() {
    onItsBehalf = true;
    begun = true;
  }

  /** The program has closed its {@code Mpi}, which could not be finalized. */
  void noteClosed(boolean asFailure) {
    closed = true;
    failsTheJob |= asFailure;
  }

  /**
   * Before {@code MPI_Finalize}. Returns false if that is better left to the exit, since a rank has
   * failed; but the program's own call cannot be stopped.
   */
  synchronized boolean finalizing(boolean byProgram) {
    begun = true;
    if (ended) {
      return byProgram;
    }
    Ballot outcome =
        vote(
            new Ballot(
                Ballot.claim(Reason.FOLLOWS_A_FAILURE, failsTheJob ? 1 : 0),
                failure.hasHappened(),
                byProgram,
                false));
    if (outcome.failed() && !byProgram) {
      return false;
    }
    ended = true;
    if (outcome.status() == 0) {
      runtime.blockingCalls.awaitStarted();
    }
    notices.channels().forEach(channel -> Comms.barrier(channel.comm));
    runtime.stop();
    if (outcome.failed() || exitUsesMpi) {
      ProcessExit exit = bounded();
      pipe.awaitIn(exit);
      if (outcome.status() == 0) {
        exit.keepStatus();
      } else {
        // The ranks that exit do not finalize, so this one must not wait for them.
        McaVariable.named("async_mpi_finalize").ifPresent(McaVariable::switchOn);
        exit.exit(outcome.status());
        afterFinalize = outcome.claim();
      }
    }
    return true;
  }

  private synchronized void exiting() {
    begun = true;
    if (ended) {
      if (afterFinalize != 0) {
        ProcessExit exit = bounded();
        pipe.awaitIn(exit);
        exit.exit(Ballot.status(Math.max(afterFinalize, claim(ExitCall.made(), false))));
      }
      return;
    } else if (ExitCall.made().isEmpty()
        && Thread.getAllStackTraces().keySet().stream()
            .anyMatch(it -> it.getName().matches("SIG.* handler"))) {
      new ProcessExit().keepStatus(); // The launcher is ending the job.
      return;
    }
    Optional<ExitCall> call = ExitCall.made().filter(_ -> !onItsBehalf);
    call.filter(it -> it.status() != 0)
        .ifPresent(
            it -> notices.fail("it called System.exit(" + it.status() + ") at " + it.place()));
    notices.poll();
    boolean leftOpen = owner ? !closed : !runtime.resources.inClosingOrder().isEmpty();
    if (failure.hasHappened()) {
      exitTogether(vote(new Ballot(claim(call, leftOpen), true, false, false)));
    } else if (leftOpen) {
      exitUnlessAHookCloses(call);
    }
  }

  private long claim(Optional<ExitCall> call, boolean leftOpen) {
    if (main.hasDiedOfItsOwn()) {
      return Ballot.claim(Reason.DIED, 1);
    } else if (call.filter(it -> it.status() != 0).isPresent()) {
      return Ballot.claim(Reason.SYSTEM_EXIT, call.orElseThrow().status());
    }
    return Ballot.claim(
        Reason.FOLLOWS_A_FAILURE, main.hasDied() || onItsBehalf || failsTheJob || leftOpen ? 1 : 0);
  }

  private void exitTogether(Ballot outcome) {
    ProcessExit exit = meeting(bounded());
    // An MPI that the program started may yet be finalized by a hook of its own.
    boolean mayFinalize = owner || outcome.programFinalizes();
    if (outcome.status() == 0 && !outcome.absent() && mayFinalize && runtime.reachesTheWorld()) {
      // Launchers give 0 only to a job that has finalized.
      runtime.blockingCalls.awaitStarted();
      runtime.stop();
      ended = true;
      pipe.awaitIn(exit.finalizeMpi());
      exit.keepStatus();
      return;
    }
    pipe.awaitIn(exit);
    if (outcome.programFinalizes() && outcome.status() != 0) {
      exit.awaitKill(); // That rank has yet to show its exception, and then ends the job.
    }
    SilentExit.fail(exit, Math.max(outcome.status(), 1));
  }

  /** A shutdown hook of the program, which runs beside ours, may yet close MPI. */
  private void exitUnlessAHookCloses(Optional<ExitCall> call) {
    cast(new Ballot(Ballot.NO_CLAIM, false, false, true));
    ProcessExit exit =
        bounded()
            .say(
                "mpi-rma: rank %d %s with MPI still running; close Mpi first, with try-with-resources"
                    .formatted(
                        runtime.rank,
                        call.map(it -> "called System.exit at " + it.place())
                            .orElse("ended its main method")));
    notices
        .channels()
        .forEach(it -> it.tellIn(exit, new FailureChannel.Notice(runtime.rank, true)));
    SilentExit.fail(meeting(exit), 1);
  }

  private ProcessExit meeting(ProcessExit exit) {
    exitUsesMpi = true;
    notices.channels().forEach(channel -> exit.barrier(channel.comm));
    return exit;
  }

  /** The rank that is awaited gives up first, and says so. This is for one that cannot. */
  private static ProcessExit bounded() {
    long limit = Settings.closeTimeoutNanos();
    return limit == Waiter.FOR_EVER
        ? new ProcessExit()
        : new ProcessExit().within(TimeUnit.NANOSECONDS.toSeconds(limit) + 3);
  }

  /** Only a rank's first ballot counts. */
  private Ballot cast(Ballot ballot) {
    if (own.isEmpty()) {
      own = Optional.of(ballot);
      votes = notices.channels().stream().map(channel -> ballot.cast(channel.comm)).toList();
    }
    return own.orElseThrow();
  }

  private Ballot vote(Ballot ballot) {
    boolean first = own.isEmpty();
    Ballot counted = cast(ballot);
    waiting = true;
    Waiter.awaitLocally(
        () -> {
          notices.leave();
          return votes.stream().filter(Vote::isDone).count() == votes.size();
        });
    waiting = false;
    Ballot outcome = counted.with(votes);
    if (first
        && outcome.failed()
        && outcome.programFinalizes()
        && !outcome.absent()
        && runtime.reachesTheWorld()) {
      pipe = HostPipe.open(notices.channels().getLast().comm);
    }
    return outcome;
  }
}
