package io.mpirma.internal.job;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.collective.Breakage;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.StolenSignals;
import io.mpirma.internal.trace.Trace;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/** All that this library keeps for the process, from the moment that it finds MPI running. */
public final class MpiRuntime {
  private static @Nullable MpiRuntime current;

  private final Progress progress = new Progress();
  private final Network network = new Network(progress);
  private final Trace trace = Trace.ofWorld(Comms.rank(Handles.WORLD));
  private final Waiter waiter;
  private final UnwindingWatch unwinding;
  final OpenResources resources = new OpenResources();
  final ExitWatch exit;
  final Breakage breakage;
  final PendingCloses closes;
  private volatile boolean peersFinalize;
  private volatile boolean begunFinalizing;
  private volatile boolean finalized;

  private MpiRuntime(boolean owner) {
    ExitWatch watch = new ExitWatch(owner);
    this.exit = watch;
    this.breakage = new Breakage(watch::watchThisThread);
    this.unwinding = new UnwindingWatch(watch);
    this.waiter = new Waiter(progress, network, trace, unwinding::waitsLong);
    this.closes = new PendingCloses(waiter, watch, unwinding);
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
    if (Environment.isFinalized()) {
      throw new IllegalStateException("MPI was finalized, and a process can start it only once");
    }
    MpiRuntime runtime = current;
    if (runtime == null) {
      Settings.validate();
      StolenSignals.reclaim();
      runtime = attach(false);
      current = runtime;
    }
    return runtime;
  }

  /**
   * As {@link #running}, after the closes that this thread left pending, one of which may finalize
   * MPI.
   */
  static MpiRuntime afterOwnCloses() {
    running().closes.awaitThoseBefore(null);
    return running();
  }

  private static MpiRuntime attach(boolean owner) {
    Startup.requireAllRanks();
    MpiRuntime runtime = new MpiRuntime(owner);
    Environment.onFinalize(runtime::finalizing);
    runtime.exit.install(runtime);
    return runtime;
  }

  /** Finalizes MPI with {@code finish}, once every rank is known to do so. */
  void finalizeTogether(Runnable finish) {
    peersFinalize = true;
    finish.run();
  }

  private void finalizing() {
    begunFinalizing = true;
    if (!peersFinalize) {
      unwinding.finalizes();
    }
    closes.awaitAll();
    resources.inClosingOrder().forEach(Resource::abandon);
    network.stop();
    finalized = true;
    exit.reconsider(this);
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

  /** An operation fails because its peer has closed, perhaps on its way out with an exception. */
  public void notePeerClose() {
    exit.peerCloses.incrementAndGet();
  }

  public long peerCloses() {
    return exit.peerCloses.get();
  }

  /** Whether nothing else is open, and nothing is pending or broken. */
  public boolean holdsOnly(Resource resource) {
    return resources.inClosingOrder().equals(List.of(resource))
        && closes.isEmpty()
        && !resource.group.isEntered()
        && !breakage.isAnyBroken()
        && !waiter.hasGivenUp();
  }

  boolean hasBegunFinalizing() {
    return begunFinalizing;
  }

  boolean isFinalized() {
    return finalized;
  }
}
