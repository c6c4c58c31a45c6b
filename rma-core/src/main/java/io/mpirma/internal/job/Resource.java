package io.mpirma.internal.job;

import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;

/** Something that the ranks of a group close together, and the list of those still open. */
public final class Resource {
  /** The steps of closing. */
  public interface Teardown {
    /** Local: refuses new operations and waits for this process's running ones. */
    void stop();

    /** Collective: every rank has stopped. */
    void free();

    /** In place of {@link #free} when the peers cannot be waited for: lets MPI's objects leak. */
    default void abandon() {}
  }

  private static final Set<Resource> OPEN = new LinkedHashSet<>();

  private final Group group;
  private final Collective closing;
  private final Teardown teardown;
  private final long serial;
  private final ReentrantLock lock = new ReentrantLock();
  private volatile boolean closed;

  private Resource(Group group, Collective closing, Teardown teardown) {
    this.group = group;
    this.closing = closing;
    this.teardown = teardown;
    this.serial = group.retain();
  }

  /** Call within the collective that made the resource, so that serial numbers agree. */
  public static Resource open(Group group, Collective closing, Teardown teardown) {
    Resource resource = new Resource(group, closing, teardown);
    synchronized (OPEN) {
      OPEN.add(resource);
    }
    return resource;
  }

  /**
   * In an order that all ranks share, though their threads may have opened them in different ones.
   * Engines come first, since their callbacks may use the rest.
   */
  static List<Resource> stillOpen() {
    synchronized (OPEN) {
      return OPEN.stream()
          .sorted(
              Comparator.comparing((Resource it) -> it.closing != Collective.CLOSE_ENGINE)
                  .thenComparingLong(it -> it.group.order())
                  .thenComparingLong(it -> -it.serial))
          .toList();
    }
  }

  Group group() {
    return group;
  }

  Collective closing() {
    return closing;
  }

  public boolean isClosed() {
    return closed;
  }

  /** Whether {@link #close} would now go on to meet the peers. */
  public boolean canCloseWithPeers() {
    return !closed && !Lifecycle.isBroken() && !Progress.isOwnThread();
  }

  /** Collective. A second call does nothing, though it waits for a first that is under way. */
  public void close() {
    if (!closed) {
      Progress.refuseOnOwnThread(closing.toString());
    } else if (Progress.isOwnThread()) {
      return;
    }
    end(true);
  }

  /** Closes without the peers. */
  void abandon() {
    end(false);
  }

  private void end(boolean withPeers) {
    lock.lock();
    try {
      if (!closed) {
        closed = true;
        tearDown(withPeers);
      }
    } finally {
      lock.unlock();
    }
  }

  private void tearDown(boolean withPeers) {
    boolean[] agreed = {false};
    try {
      teardown.stop();
      if (withPeers && !Lifecycle.isBroken()) {
        group.collectively(
            closing,
            serial,
            () -> {
              agreed[0] = true;
              try {
                teardown.free();
              } finally {
                group.release();
              }
              return true;
            });
      }
    } finally {
      if (!agreed[0]) {
        teardown.abandon();
      }
      synchronized (OPEN) {
        OPEN.remove(this);
      }
    }
  }
}
