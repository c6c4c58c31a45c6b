package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.unwind.CallStack;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.checkerframework.checker.nullness.qual.Nullable;

/** One use of MPI, from {@code init} to {@code close}. */
public final class Session {
  private final @Nullable Runnable finalizer;
  private final Membership world;
  private final MpiRuntime runtime;
  private final CallStack opened = CallStack.current();
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Collective. Starts MPI with {@code init}, or adopts it and then never runs {@code finish}. */
  public Session(Runnable init, Runnable finish) {
    this.finalizer = MpiRuntime.start(init) ? finish : null;
    this.runtime = MpiRuntime.running();
    this.world = Membership.wrap(Handles.WORLD, "Mpi.init()");
  }

  public Membership world() {
    return world;
  }

  /** Collective. Closes what is still open: everything, if MPI ends here; else what it made. */
  public void close() {
    runtime.progress().requireOutsidePass(Collective.CLOSE_MPI);
    ProgramCode.requireNone(Collective.CLOSE_MPI);
    if (!world.resource().isClosed() && closed.compareAndSet(false, true)) {
      opened
          .exceptionSince()
          .ifPresent(
              place ->
                  runtime.notices.fail("an exception is passing through Mpi.close() at " + place));
      runtime.closes.run(new SessionClose());
    }
  }

  private List<Resource> covered() {
    return runtime.resources.inClosingOrder().stream()
        .filter(resource -> finalizer != null || resource.group.isRelatedTo(world.group()))
        .toList();
  }

  /** It meets on the world first, where a peer of a rank that threw is most likely to be. */
  private final class SessionClose extends Close {
    SessionClose() {
      super(world.group(), Collective.CLOSE_MPI.word(0), Optional.empty());
    }

    @Override
    boolean stop(boolean peersFollow) {
      if (peersFollow) {
        covered().forEach(Resource::announce);
      }
      return true;
    }

    @Override
    void together() {}

    @Override
    void end(boolean agreed) {
      try {
        Resource.closeAll(covered());
      } catch (RuntimeException e) {
        if (agreed) { // Else the meeting's own exception is on its way, or a rank has failed.
          throw e;
        }
      } finally {
        if (finalizer != null) {
          finish(finalizer, agreed);
        }
      }
    }
  }

  private void finish(Runnable finalizeMpi, boolean agreed) {
    runtime.closes.awaitAll();
    boolean broken =
        !runtime.failure().hasHappened() && (!agreed || runtime.failure().isOutOfStep());
    if (broken && !world.group().breakage().isByException()) {
      runtime.claim.failTheJob();
    }
    runtime.claim.noteClosed();
    if (broken) {
      runtime.notices.fail("it leaves MPI unfinalized, because a collective failed");
    } else if (!runtime.failure().hasHappened()) {
      runtime.end.close(finalizeMpi);
    }
  }
}
