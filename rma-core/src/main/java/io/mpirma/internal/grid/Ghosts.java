package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.RmaException;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.trace.Span;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Ghost updates, on a channel of their own. A rank sends at its start, and reads what has come only
 * from then on, so it needs no word from its neighbours but their data.
 */
public final class Ghosts implements Progress.Task {
  private static final long POLL_NANOS = 100_000;

  private final Group group;
  private final String name;
  private final Channel channel;
  private final GhostLink[] links;
  private final Termination termination = new Termination();

  /** Where an axis wraps round to this block. */
  private final Runnable[] ownCopies;

  // Made once, so that an update allocates nothing.
  private final BooleanSupplier isOver;
  private final Awaited whoWaits;

  /** Guards the links, and the fields below. */
  private final ReentrantLock lock = new ReentrantLock();

  private boolean started;
  private boolean ended;
  private int closing = GhostLink.DATA;
  private @Nullable RuntimeException failure;

  /** Within a collective. */
  @SuppressWarnings({
    "method.invocation",
    "methodref.receiver.bound"
  }) // Nothing waits before this is constructed.
  Ghosts(Group group, GridLayout layout, GridBlock own, ElementType kind, String name) {
    int rank = group.rank();
    boolean empty = own.box.count() == 0;
    Channel opened = group.openChannel();
    this.group = group;
    this.name = name;
    this.channel = opened;
    this.links =
        IntStream.of(empty ? new int[0] : GhostRegions.neighbours(layout, rank))
            .filter(peer -> peer != rank)
            .mapToObj(peer -> new GhostLink(opened, layout, own, kind, rank, peer))
            .toArray(GhostLink[]::new);
    this.ownCopies =
        empty
            ? new Runnable[0]
            : GhostRegions.between(layout, rank, rank).stream()
                .map(region -> copyWithin(own, kind, region))
                .toArray(Runnable[]::new);
    this.isOver = this::isOver;
    this.whoWaits =
        Awaited.onPeer(
            () -> group.trace().inWorld(awaitedPeer()),
            () ->
                "rank %d is still waiting for rank %d to update the ghosts of %s"
                    .formatted(rank, awaitedPeer(), name));
  }

  private static Runnable copyWithin(GridBlock own, ElementType kind, GhostRegions.Region region) {
    StridedCopy copy =
        new StridedCopy(kind, Boxes.extents(region.cells()), own.strides, own.strides);
    long from = own.address + own.offsetOf(region.cells());
    long to = own.address + own.offsetOf(region.ghosts());
    return () -> copy.run(false, ALL, from, ALL, to, 0, copy.cells);
  }

  boolean hasNeighbours() {
    return links.length > 0;
  }

  private int awaitedPeer() {
    return Stream.of(links)
        .filter(link -> !link.isReceived() || !link.isSent())
        .mapToInt(link -> link.peer)
        .findFirst()
        .orElse(Span.NO_PEER);
  }

  /** With {@code overlapping}, the caller will not wait at once. */
  public void start(boolean overlapping) {
    try {
      boolean needsHelp = false;
      lock.lock();
      try {
        requireOpen();
        if (started) {
          throw new IllegalStateException(
              "the ghosts of " + name + " are being updated; call awaitGhosts() first");
        }
        started = true;
        for (GhostLink link : links) {
          link.start();
          needsHelp |= !link.isSent() || !channel.isNear(link.peer);
        }
        for (Runnable copy : ownCopies) {
          copy.run();
        }
      } finally {
        lock.unlock();
      }
      if (overlapping && needsHelp) {
        group.runtime().progress().wake(true);
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private void requireOpen() {
    if (closing != GhostLink.DATA) {
      throw new IllegalStateException(name + " is closed");
    }
  }

  public void await() {
    try {
      if (!group.runtime().waiter().await(isOver, whoWaits)) {
        throw group.agreement().giveUp(whoWaits.describe());
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean isOver() {
    lock.lock();
    try {
      requireOpen();
      if (!started) {
        throw new IllegalStateException("awaitGhosts() on " + name + " without startGhosts()");
      } else if (failure != null) {
        throw new RmaException("the ghosts of " + name + " could not be updated", failure);
      }
      var _ = work();
      boolean over = true;
      for (GhostLink link : links) {
        requirePeer(link);
        over &= link.isSent() && link.isReceived();
      }
      started = !over;
      if (over && !channel.flush()) {
        group.runtime().progress().wake(false);
      }
      return over;
    } finally {
      lock.unlock();
    }
  }

  private void requirePeer(GhostLink link) {
    if (link.peerState == GhostLink.CLOSED_BY_EXCEPTION) {
      throw group
          .runtime()
          .failure()
          .unfinished(group.trace().inWorld(link.peer), "its use of " + name);
    } else if (link.peerState == GhostLink.CLOSED) {
      throw new CollectiveMismatchException(
          "rank %d updates the ghosts of %s, but rank %d is closing it"
              .formatted(group.rank(), name, link.peer));
    }
  }

  private boolean work() {
    boolean moved = false;
    for (GhostLink link : links) {
      moved |= link.send(false);
      moved |= closing == GhostLink.DATA && link.receive();
    }
    return moved;
  }

  @Override
  public long advance(long now) {
    if (!lock.tryLock()) {
      return POLL_NANOS;
    }
    try {
      if (ended || failure != null) {
        return Progress.NOTHING_DUE;
      } else if (work()) {
        return 0;
      }
      boolean done = closing == GhostLink.DATA ? awaitsNothing() : drain();
      return channel.flush() && done && closing == GhostLink.DATA
          ? Progress.NOTHING_DUE
          : POLL_NANOS;
    } catch (RuntimeException e) {
      failure = e;
      return Progress.NOTHING_DUE;
    } finally {
      lock.unlock();
    }
  }

  private boolean awaitsNothing() {
    boolean nothing = true;
    for (GhostLink link : links) {
      nothing &= link.isSent() && link.isReceived();
    }
    return nothing;
  }

  /** Throws away what comes. Returns whether every neighbour has been told of the close. */
  private boolean drain() {
    boolean told = true;
    for (GhostLink link : links) {
      told &= link.tellClosed(closing);
      while (channel.peek(link.peer) != 0) {
        channel.release(link.peer);
      }
    }
    return told;
  }

  void stop(boolean byException) {
    lock.lock();
    try {
      closing = byException ? GhostLink.CLOSED_BY_EXCEPTION : GhostLink.CLOSED;
    } finally {
      lock.unlock();
    }
    group.runtime().progress().wake(true);
  }

  /** Within a collective. */
  boolean settle() {
    long[] count;
    lock.lock();
    try {
      var _ = work();
      count = Termination.count(channel, !drain() || !channel.flush());
    } finally {
      lock.unlock();
    }
    return termination.isReached(group.agreement().sum(count));
  }

  void end(boolean settled) {
    boolean first;
    lock.lock();
    try {
      first = !ended;
      ended = true;
    } finally {
      lock.unlock();
    }
    group.runtime().progress().remove(this);
    if (first) {
      Stream.of(links).forEach(GhostLink::free);
    }
    if (settled) {
      group.closeChannel(channel);
    }
  }
}
