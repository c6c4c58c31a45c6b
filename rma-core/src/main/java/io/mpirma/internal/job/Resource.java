package io.mpirma.internal.job;

import io.mpirma.RankFailedException;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.ProgramCode;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.unwind.CallStack;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** Something that the ranks of a group close together. */
public final class Resource {
  final Group group;
  final Collective closing;
  final long serial;
  private final Teardown teardown;
  private final CallStack opened = CallStack.current();
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Whether it is closed or a rank has failed. */
  private volatile boolean refusing;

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
    if (group.runtime().failure().hasHappened()) {
      resource.fail(); // The news came too early to find it.
    }
    return resource;
  }

  /** Runs {@code body} once every rank is known to be in the same collective on this resource. */
  public <R> R collectively(Collective collective, Supplier<R> body) {
    return group.collectively(collective, serial, body);
  }

  /** How the ranks name a collective on this resource to each other. */
  public long word(Collective collective) {
    return collective.word(serial);
  }

  public boolean isClosed() {
    return closed.get();
  }

  /** Throws if a rank has failed, or else if this {@code thing} is closed. */
  public void checkOpen(String call, String thing) {
    if (refusing || BrokenProtocol.exists()) {
      group.runtime().failure().check();
      throw new IllegalStateException(call + " on a closed " + thing);
    }
  }

  void fail() {
    refusing = true;
    teardown.fail();
  }

  /** Collective. A second call does nothing, though it waits for a first that is under way. */
  public void close() {
    if (!settled && !(isClosed() && group.runtime().progress().isInsidePass())) {
      group.runtime().progress().requireOutsidePass(closing);
      ProgramCode.requireNone(closing);
      end(opened.exceptionSince());
    }
  }

  /** As {@link #close}, for a caller that has caught the exception which causes it. */
  public void closeAfter(Throwable cause) {
    end(Optional.of(CallStack.origin(cause)));
  }

  /** Closes every one, and then throws the first exception. */
  static void closeAll(List<Resource> all) {
    RuntimeException failure = null;
    for (Resource resource : all) {
      try {
        resource.end(Optional.empty());
      } catch (RuntimeException e) {
        if (failure == null) {
          failure = e;
        } else {
          failure.addSuppressed(e);
        }
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  void announce() {
    try {
      if (!isClosed()) {
        teardown.announce();
      }
    } catch (IllegalStateException | RankFailedException _) {
      // Another thread has just closed it, and announced that; or nobody is listening.

    }
  }

  private void end(Optional<String> exception) {
    if (!closed.compareAndSet(false, true)) {
      if (exception.isEmpty()) {
        Waiter.awaitLocally(() -> settled); // That close gives up by itself.
      }
      return;
    }
    refusing = true;
    try {
      if (exception.isPresent()) {
        teardown.markUnfinished();
      }
      group.runtime().closes.run(new ResourceClose(exception));
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      settled = true;
    }
  }

  private final class ResourceClose extends Close {
    ResourceClose(Optional<String> exception) {
      super(Resource.this.group, closing.word(serial), exception);
    }

    @Override
    boolean isUnfinished() {
      return exception.isEmpty() && teardown.wouldDropWork();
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
        if (group.resources.isEmpty()
            && !group.breakage().isBroken()
            && !group.runtime().failure().hasHappened()) {
          group.free();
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
