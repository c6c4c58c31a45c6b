package io.mpirma.internal.job;

import io.mpirma.internal.collective.Breakage;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.CollectiveTrace;
import io.mpirma.internal.progress.BrokenProtocol;
import java.util.concurrent.atomic.AtomicReference;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The right to run a group's next collective, which one thread has at a time. Nobody waits for it:
 * two threads that race could run their collectives in another order on each rank.
 */
public final class CollectiveLock {
  private final MpiRuntime runtime;
  private final Breakage breakage;
  private final GroupResources resources;
  private final CollectiveTrace events;

  /** Only a collective's end clears this, so an error may leave it set. */
  private final AtomicReference<@Nullable Thread> holder = new AtomicReference<>();

  CollectiveLock(
      MpiRuntime runtime, Breakage breakage, GroupResources resources, CollectiveTrace events) {
    this.runtime = runtime;
    this.breakage = breakage;
    this.resources = resources;
    this.events = events;
  }

  void take(Collective collective) {
    if (!tryTake(collective)) {
      throw new IllegalStateException(
          collective
              + " while another thread is in a collective of the same communicator; give each"
              + " thread its own with duplicate()");
    }
    runtime.failure().recovered();
  }

  /** Throws if the group is broken or closed. */
  boolean tryTake(Collective collective) {
    Thread other = holder.compareAndExchange(null, Thread.currentThread());
    if (other != null) {
      if (other.equals(Thread.currentThread()) && !BrokenProtocol.exists()) {
        BrokenProtocol.cause = new InternalError("an error in this thread's last collective");
      }
      BrokenProtocol.check();
      return false;
    }
    try {
      breakage.check(collective);
      if (resources.isEmpty() || runtime.isFinalized()) {
        throw new IllegalStateException(collective + " on a closed communicator");
      }
    } catch (RuntimeException e) {
      release();
      throw e;
    }
    events.begin(collective);
    return true;
  }

  boolean isTaken() {
    return holder.get() != null;
  }

  public void release() {
    events.end();
    holder.setRelease(null); // The next collective sees all that this one did.
  }
}
