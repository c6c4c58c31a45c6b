package io.mpirma.internal.job;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.HostPipe;
import io.mpirma.internal.ffi.McaVariable;
import io.mpirma.internal.ffi.ProcessExit;
import io.mpirma.internal.ffi.Vote;
import io.mpirma.internal.job.Ballot.Reason;
import io.mpirma.internal.job.FailureChannel.Notice;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.progress.StopSignal;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.SilentExit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * How the ranks end together, whether by finalizing MPI or by the JVM's exit. A launcher kills the
 * job at the first failing exit, so each rank casts a {@link Ballot}, waits for the outcome, and
 * then meets the others in a barrier. At an exit, that barrier comes after the last shutdown hook.
 *
 * <p>Every field is written under this object's monitor, which its holder keeps while it waits for
 * the peers. So only {@link #state} is read without it.
 */
final class JobEnd {
  enum State {
    RUNNING,

    /** A close of MPI or the JVM's exit has begun, and no step is set for the exit. */
    ENDING,

    /** It waits for the peers' ballots, and then goes back to the state that it came from. */
    VOTING,

    /**
     * The JVM's exit found MPI open and the job healthy. The library works on while the program's
     * hooks run. Java cannot tell when they end, so the exit is set to fail the job, unless a close
     * of MPI replaces those steps first.
     */
    AWAITING_HOOKS,

    /** A rank has failed, and the exit is set to meet the peers and fail. */
    EXIT_FAILS,

    /** MPI is finalized, or the exit is set to do that. */
    ENDED
  }

  private final MpiRuntime runtime;
  private final FailureNotices notices;
  private final Failure failure;
  private final StatusClaim claim;
  private final boolean owner;

  private volatile State state = State.RUNNING;

  /** Empty until this rank has cast its ballot. */
  private Optional<Ballot> own = Optional.empty();

  /** One for each channel that has this rank's ballot. */
  private final List<Vote> votes = new ArrayList<>();

  /** From {@link State#AWAITING_HOOKS} on: the signal, if one began the exit. */
  private Optional<StopSignal> signal = Optional.empty();

  /** In {@link State#AWAITING_HOOKS}: what the exit does if the program closes MPI in time. */
  private ProcessExit afterClose = new ProcessExit();

  /** The job's claim when the program finalized MPI, which its own end may yet outrank. */
  private long afterFinalize = Ballot.NO_CLAIM;

  private HostPipe pipe = HostPipe.NONE;

  JobEnd(
      MpiRuntime runtime,
      FailureNotices notices,
      Failure failure,
      StatusClaim claim,
      boolean owner) {
    this.runtime = runtime;
    this.notices = notices;
    this.failure = failure;
    this.claim = claim;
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

  State state() {
    return state;
  }

  /** For {@code Mpi.close()}. It leaves MPI to the exit if a rank has failed, or is exiting. */
  synchronized void close(Runnable finalizeMpi) {
    if (state == State.RUNNING && ExitSignal.received().isPresent()) {
      exiting(); // A hook of the program was quicker than ours.
    }
    if (state == State.ENDED) {
      return;
    }
    Ballot outcome = voteToFinalize(false);
    if (outcome.failed()) {
      // The ballot may have overtaken the notice, which the exit goes by.
      Waiter.awaitLocally(
          () -> {
            notices.poll();
            return failure.hasHappened();
          });
      return;
    }
    runtime.noteFinalized();
    if (outcome.absent() && !outcome.programFinalizes()) {
      // That rank's status, such as a signal's, would have the launcher cut its peers' hooks short.
      finalizeInExit(
          state == State.AWAITING_HOOKS ? afterClose : meeting(new ProcessExit()).finalizeMpi(),
          signal.isPresent() ? 0 : outcome.status());
    } else {
      meetToFinalize(outcome);
      finalizeMpi.run();
    }
  }

  /** At the start of the program's own {@code MPI_Finalize}, which cannot be stopped. */
  synchronized void programFinalizes() {
    if (state != State.ENDED) {
      meetToFinalize(voteToFinalize(true));
    }
  }

  /** A {@link FailureChannel} may have been added, even while the hooks run. */
  synchronized void coverChannels() {
    if (state == State.AWAITING_HOOKS && votes.size() < notices.channels().size()) {
      awaitHooks();
    }
  }

  private void begin() {
    if (state == State.RUNNING) {
      state = State.ENDING;
    }
  }

  private Ballot voteToFinalize(boolean byProgram) {
    begin();
    runtime.surveys.end();
    return vote(new Ballot(claim.soFar(), failure.hasHappened(), byProgram, false));
  }

  private void meetToFinalize(Ballot outcome) {
    int status = outcome.failed() ? outcome.status() : 0;
    // First, since the hooks may end at any moment, and the old steps have a barrier of their own.
    if (outcome.failed() || state != State.ENDING) {
      ProcessExit exit = bounded();
      pipe.awaitIn(exit);
      if (status == 0) {
        exit.keepStatus();
      } else {
        // The ranks that exit do not finalize, so this one must not wait for them.
        McaVariable.named("async_mpi_finalize").ifPresent(McaVariable::switchOn);
        exit.exit(status);
        afterFinalize = outcome.claim();
      }
    }
    if (status == 0) {
      runtime.blockingCalls.awaitStarted();
    }
    notices.channels().forEach(channel -> Comms.barrier(channel.comm));
    runtime.stop();
    state = State.ENDED;
  }

  /**
   * With 0, the process keeps its own status. A signal's peers take the signal's, since MPICH's
   * launcher often gives 0 to a finalized job in which only some ranks have another.
   */
  private void finalizeInExit(ProcessExit finalizing, int status) {
    runtime.blockingCalls.awaitStarted();
    runtime.stop();
    Environment.finalizeWithoutJava();
    pipe.awaitIn(finalizing);
    if (status == 0) {
      finalizing.keepStatus();
    } else {
      finalizing.exit(status);
    }
    state = State.ENDED;
  }

  private synchronized void exiting() {
    if (state == State.ENDED) {
      if (afterFinalize != Ballot.NO_CLAIM) {
        ProcessExit exit = bounded();
        pipe.awaitIn(exit);
        exit.exit(Ballot.status(Math.max(afterFinalize, claim.atExit(false))));
      }
      return;
    } else if (state == State.AWAITING_HOOKS || state == State.EXIT_FAILS) {
      return;
    }
    begin();
    ExitCall.failing()
        .ifPresent(
            it -> notices.fail("it called System.exit(" + it.status() + ") at " + it.place()));
    notices.poll();
    signal = ExitSignal.received();
    boolean leftOpen =
        signal.isPresent()
            || (owner ? claim.isRunning() : !runtime.resources.inClosingOrder().isEmpty());
    if (failure.hasHappened()) {
      exitTogether(vote(new Ballot(claim.atExit(leftOpen), true, false, false)));
    } else if (leftOpen || owner) {
      awaitHooks();
    }
  }

  private void exitTogether(Ballot outcome) {
    ProcessExit exit = meeting(bounded());
    // An MPI that the program started may yet be finalized by a hook of its own.
    boolean mayFinalize = owner || outcome.programFinalizes();
    if (outcome.status() == 0 && !outcome.absent() && mayFinalize && runtime.reachesTheWorld()) {
      finalizeInExit(exit.finalizeMpi(), 0); // Launchers give 0 only to a job that has finalized.
      return;
    }
    pipe.awaitIn(exit);
    if (outcome.programFinalizes() && outcome.status() != 0) {
      exit.awaitKill(); // That rank has yet to show its exception, and then ends the job.
    }
    SilentExit.fail(exit, Math.max(outcome.status(), 1));
    state = State.EXIT_FAILS;
  }

  /** This rank cannot wait for the outcome, so a signal's claim outranks all that it might hold. */
  private void awaitHooks() {
    int status = signal.map(StopSignal::status).orElse(0);
    cast(new Ballot(Ballot.claim(Reason.SIGNAL, status), false, false, true));
    afterClose = meeting(new ProcessExit()).finalizeMpi().reserve();
    ProcessExit exit = bounded().say("mpi-rma: rank " + runtime.rank + " " + howItLeftMpiOpen());
    notices.channels().forEach(it -> it.tellIn(exit, new Notice(runtime.rank, signal, true)));
    SilentExit.fail(meeting(exit), Math.max(status, 1));
    state = State.AWAITING_HOOKS;
  }

  private String howItLeftMpiOpen() {
    return signal
        .map(it -> "got " + it + ", and its shutdown hooks ended with MPI still running")
        .orElse(
            ExitCall.made()
                    .map(it -> "called System.exit at " + it.place())
                    .orElse("ended its main method")
                + " with MPI still running; close Mpi first, with try-with-resources");
  }

  private ProcessExit meeting(ProcessExit exit) {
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
    Ballot counted = own.orElse(ballot);
    own = Optional.of(counted);
    notices.channels().stream()
        .skip(votes.size())
        .forEach(channel -> votes.add(counted.cast(channel.comm)));
    return counted;
  }

  private Ballot vote(Ballot ballot) {
    boolean first = own.isEmpty();
    Ballot counted = cast(ballot);
    State from = state;
    state = State.VOTING;
    try {
      Waiter.awaitLocally(
          () -> {
            notices.leave();
            return votes.stream().filter(Vote::isDone).count() == votes.size();
          });
    } finally {
      state = from;
    }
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
