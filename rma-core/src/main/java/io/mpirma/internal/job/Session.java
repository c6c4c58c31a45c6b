package io.mpirma.internal.job;

import io.mpirma.internal.ffi.Handles;
import org.checkerframework.checker.nullness.qual.Nullable;

/** One use of MPI, from {@code init} to {@code close}. */
public final class Session {
  private final Membership world;
  private final @Nullable Runnable finalizer;
  private boolean closed;

  /** Collective. Starts MPI with {@code init}, or adopts it and then never runs {@code finish}. */
  public Session(Runnable init, Runnable finish) {
    this.finalizer = Lifecycle.start(init) ? finish : null;
    this.world = Membership.wrap(Handles.WORLD);
  }

  public Membership world() {
    return world;
  }

  /** Collective. Closes what is still open: everything, if MPI ends here; else what it made. */
  public void close() {
    Progress.refuseOnOwnThread(Collective.CLOSE_MPI.toString());
    synchronized (this) {
      if (closed || world.resource().isClosed()) {
        return;
      }
      closed = true;
    }
    RuntimeException failure = null;
    try {
      // First on the world, where a peer of a rank that threw is most likely to be.
      if (!Lifecycle.isBroken()) {
        world.group().meet(Collective.CLOSE_MPI);
      }
    } catch (RuntimeException e) {
      failure = e;
    }
    for (Resource resource : Resource.stillOpen()) {
      try {
        if (finalizer != null || resource.group().family().equals(world.group().family())) {
          resource.close();
        }
      } catch (RuntimeException e) {
        if (failure == null) {
          failure = e;
        } else {
          failure.addSuppressed(e);
        }
      }
    }
    if (finalizer != null && !Lifecycle.isBroken()) {
      finalizer.run();
    }
    if (failure != null) {
      throw failure;
    }
  }
}
