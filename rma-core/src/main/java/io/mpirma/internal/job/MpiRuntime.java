package io.mpirma.internal.job;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.progress.Failure;
import io.mpirma.internal.progress.LongWaits;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.StolenSignals;
import io.mpirma.internal.trace.Trace;
import io.mpirma.internal.unwind.CallStack;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.checkerframework.checker.nullness.qual.Nullable;

/** All that this library keeps for the process, from the moment that it finds MPI running. */
public final class MpiRuntime {
  private static @Nullable MpiRuntime current;

  final int rank = Comms.rank(Handles.WORLD);
  final OpenResources resources = new OpenResources();
  final FailureNotices notices;
  final StatusClaim claim;
  final JobEnd end;
  final PendingCloses closes;
  final BlockingCalls blockingCalls;
  final Surveys surveys;

  private final Progress progress = new Progress();
  private final Network network = new Network(progress);
  private final Trace trace = Trace.ofWorld(rank);
  private final Failure failure = new Failure();
  private final Waiter waiter;
  private final CallStack started = CallStack.current();
  private final MainThread main;
  private final List<Runnable> completions = new CopyOnWriteArrayList<>();

  private volatile boolean finalized;

  @SuppressWarnings({"argument", "assignment"}) // The end uses this only once it is made.
  private MpiRuntime(boolean owner) {
    FailureNotices told = new FailureNotices(rank, failure, resources);
    this.notices = told;
    this.main =
        new MainThread(
            () -> told.fail("the thread that started MPI has died of the exception below"));
    LongWaits longWaits = new LongWaits();
    this.surveys = new Surveys(rank, told, failure, longWaits, progress, main.thread);
    this.waiter = new Waiter(progress, network, trace, failure, longWaits, surveys::report);
    this.claim = new StatusClaim(main);
    this.end = new JobEnd(this, told, failure, claim, owner);
    this.closes = new PendingCloses(rank, waiter);
    this.blockingCalls = new BlockingCalls(waiter);
  }

  /** Starts MPI with {@code init} unless it is running. Returns whether it did. */
  static synchronized boolean start(Runnable init) {
    Settings.validate();
    boolean started = current == null && Startup.run(init);
    if (started) {
      current = attach(true);
    }
    return started;
  }

  /** The runtime. It adopts an MPI that others started. */
  public static synchronized MpiRuntime running() {
    MpiLibrary.load();
    if (!Environment.isInitialized()) {
      throw new IllegalStateException("MPI is not running; call Mpi.init() first");
    }
    MpiRuntime runtime = current;
    if (Environment.isFinalized() || (runtime != null && runtime.finalized)) {
      throw new IllegalStateException("MPI was finalized, and a process can start it only once");
    }
    if (runtime == null) {
      Settings.validate();
      StolenSignals.reclaim();
      runtime = attach(false);
      current = runtime;
    }
    return runtime;
  }

  private static MpiRuntime attach(boolean owner) {
    Startup.requireAllRanks();
    MpiRuntime runtime = new MpiRuntime(owner);
    Environment.onFinalize(runtime::finalizing);
    runtime.end.install();
    runtime.main.watch();
    Thread.ofPlatform()
        .name("mpi-rma-watch")
        .daemon()
        .start(new FailureWatch(runtime, runtime.end, runtime.main));
    return runtime;
  }

  /** At the start of {@code MPI_Finalize}. No exception may leave it. */
  private void finalizing() {
    if (finalized) {
      return;
    }
    started
        .exceptionSince()
        .ifPresent(
            place ->
                notices.fail(
                    "an exception is passing through MPI.Finalize() at "
                        + place
                        + ", which returns when every rank has got to its end"));
    try {
      resources.inClosingOrder().forEach(Resource::announce);
      Resource.closeAll(resources.inClosingOrder());
    } catch (RuntimeException e) {
      claim.failTheJob();
      notices.fail("MPI.Finalize() could not close what was left open: " + e);
    }
    closes.awaitAll();
    end.programFinalizes();
    noteFinalized();
  }

  /** Keeps this library's own threads out of MPI from now on. Only once. */
  void stop() {
    notices.stop();
    blockingCalls.stop();
    network.stop();
  }

  boolean reachesTheWorld() {
    int size = Comms.size(Handles.WORLD);
    return notices.channels().stream().anyMatch(channel -> channel.ranks.cardinality() == size);
  }

  /** From now on, or no longer, every collective first runs {@code complete}. */
  public void beforeCollectives(Runnable complete, boolean wanted) {
    var _ = wanted ? completions.add(complete) : completions.remove(complete);
  }

  /** What was sent before a collective is at its target after it. */
  void completeSends() {
    if (!completions.isEmpty()) {
      completions.forEach(Runnable::run);
    }
  }

  /** For a fault that has no caller to throw to, and would leave the peers waiting. */
  public void fail(String why) {
    notices.fail(why);
  }

  public Failure failure() {
    return failure;
  }

  public Progress progress() {
    return progress;
  }

  public Network network() {
    return network;
  }

  /** For peers that are given by their rank in the world. */
  public Trace trace() {
    return trace;
  }

  public Waiter waiter() {
    return waiter;
  }

  /** Whether nothing else is open, and nothing is pending or broken. */
  public boolean holdsOnly(Resource resource) {
    return resources.inClosingOrder().equals(List.of(resource))
        && closes.isEmpty()
        && !resource.group.lock().isTaken()
        && !resource.group.breakage().isBroken()
        && !failure.isOutOfStep()
        && !failure.hasHappened();
  }

  /** For the program, MPI has ended; the call itself may be left to the exit. */
  void noteFinalized() {
    finalized = true;
  }

  boolean isFinalized() {
    return finalized;
  }
}
