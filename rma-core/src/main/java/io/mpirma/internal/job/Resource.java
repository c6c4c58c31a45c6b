package io.mpirma.internal.job;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Comms;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** Something that the ranks of a group close together. */
public final class Resource {
  final Group group;
  final Collective closing;
  final long serial;
  private final Teardown teardown;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Whether {@link #close} has nothing to wait for: the close has ended, or is pending. */
  private volatile boolean settled;

  private Resource(Group group, Collective closing, long serial, Teardown teardown) {
    this.group = group;
    this.closing = closing;
    this.teardown = teardown;
    this.serial = serial;
  }

  /**
   * Call within the collective that made the resource, so that serial numbers agree. The name is
   * the one by which a given rank knows it.
   */
  public static Resource open(
      Group group, Collective closing, IntFunction<String> name, Teardown teardown) {
    Resource resource = new Resource(group, closing, group.resources.add(name), teardown);
    group.runtime().resources.add(resource);
    return resource;
  }

  /** Runs {@code body} once every rank is known to be in the same collective on this resource. */
  public <R> R collectively(Collective collective, Supplier<R> body) {
    return group.collectively(collective, serial, body);
  }

  public boolean isClosed() {
    return closed.get();
  }

  /** Collective. A second call does nothing, though it waits for a first that is under way. */
  public void close() {
    if (!settled && !(isClosed() && group.runtime().progress().isInsidePass())) {
      group.runtime().progress().requireOutsidePass(closing);
      end(true);
    }
  }

  /** Closes without the peers. */
  void abandon() {
    end(false);
  }

  void announce() {
    try {
      if (!isClosed()) {
        teardown.announce();
      }
    } catch (IllegalStateException _) {
      // Another thread has just closed it, and announced that.
    }
  }

  /** From now on only a pending close of MPI closes it, in the order that the peers follow. */
  void leaveToSession() {
    settled = true;
  }

  void end(boolean withPeers) {
    if (!closed.compareAndSet(false, true)) {
      String wait = closing + " is still waiting for another thread's";
      group.runtime().waiter().awaitInClose(() -> settled, () -> wait);
      return;
    }
    try {
      group.runtime().closes.run(new ResourceClose(withPeers));
    } finally {
      settled = true;
    }
  }

  private final class ResourceClose extends Close {
    ResourceClose(boolean withPeers) {
      super(Resource.this.group, closing.word(serial), withPeers);
    }

    @Override
    boolean stop(boolean peersFollow) {
      return teardown.stop(peersFollow);
    }

    @Override
    boolean settle() {
      return teardown.settle();
    }

    @Override
    void together() {
      try {
        teardown.free();
      } finally {
        group.resources.remove(serial);
        if (group.resources.isEmpty() && !group.runtime().breakage.isAnyBroken()) {
          group.agreement().free();
          Comms.free(group.comm());
        }
      }
    }

    @Override
    void end(boolean agreed) {
      if (!agreed) {
        teardown.abandon();
      }
      group.runtime().resources.remove(Resource.this);
    }
  }
}
