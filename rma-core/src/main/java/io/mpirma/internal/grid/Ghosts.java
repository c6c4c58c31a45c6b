package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.CollectiveMismatchException;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.trace.Span;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Ghost updates. A rank sends at its start, and writes ghosts only from then on, so it needs no
 * word from its neighbours but their data.
 */
public final class Ghosts {
  /** In one turn of a wait, so that other structures' traffic cannot make it keep the lock. */
  private static final int MOST_POLLS = 64;

  /** Its lock guards the links, and the fields that change. */
  final Endpoint endpoint;

  private final Group group;
  private final String name;
  private final GhostLink[] links;

  /** The links' peers, ascending. */
  private final int[] peers;

  /** Where an axis wraps round to this block. */
  private final Runnable[] ownCopies;

  // Made once, so that an update allocates nothing.
  private final BooleanSupplier isOver;
  private final Awaited whoWaits;

  private boolean started;
  private boolean closing;

  /** Within a collective. */
  @SuppressWarnings({
    "method.invocation",
    "methodref.receiver.bound"
  }) // Every field that the handler uses is set before it.
  Ghosts(Group group, GridLayout layout, GridBlock own, ElementType kind, String name) {
    int rank = group.rank();
    boolean empty = own.box.count() == 0;

    this.group = group;
    this.name = name;
    this.peers =
        IntStream.of(empty ? new int[0] : GhostRegions.neighbours(layout, rank))
            .filter(peer -> peer != rank)
            .sorted()
            .toArray();
    this.links =
        IntStream.of(peers)
            .mapToObj(peer -> new GhostLink(layout, own, kind, rank, peer))
            .toArray(GhostLink[]::new);
    this.ownCopies =
        empty
            ? new Runnable[0]
            : GhostRegions.between(layout, rank, rank).stream()
                .map(region -> copyWithin(own, kind, region))
                .toArray(Runnable[]::new);
    this.isOver = this::isOver;
    this.whoWaits =
        new Awaited(
            rank,
            () -> "for rank " + awaitedPeer() + " to update the ghosts of " + name,
            () -> group.trace().inWorld(awaitedPeer()));
    this.endpoint = group.messages().open(name, this::handle, false);
  }

  private static Runnable copyWithin(GridBlock own, ElementType kind, GhostRegions.Border region) {
    StridedCopy copy =
        new StridedCopy(kind, Boxes.extents(region.cells()), own.strides, own.strides);
    long from = own.address + own.offsetOf(region.cells());
    long to = own.address + own.offsetOf(region.ghosts());
    return () -> copy.run(false, ALL, from, ALL, to, 0, copy.cells);
  }

  private int awaitedPeer() {
    return Stream.of(links)
        .filter(link -> !link.isReceived() || !link.isDone())
        .mapToInt(link -> link.peer)
        .findFirst()
        .orElse(Span.NO_PEER);
  }

  /** With {@code overlapping}, the caller will not wait at once. */
  public void start(boolean overlapping) {
    try {
      if (startAll(overlapping)) {
        group.runtime().progress().wake(true);
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Returns whether the background thread should help. */
  private boolean startAll(boolean overlapping) {
    endpoint.lock();
    try {
      requireOpen();
      if (started) {
        throw new IllegalStateException(
            "the ghosts of " + name + " are being updated; call awaitGhosts() first");
      }
      started = true;
      boolean needsHelp = false;
      for (GhostLink link : links) {
        link.startSending(endpoint);
        needsHelp |= !link.isDone() || !endpoint.isNear(link.peer);
      }
      for (Runnable copy : ownCopies) {
        copy.run();
      }
      for (GhostLink link : links) {
        link.startReceiving();
      }
      endpoint.listen(links.length > 0);
      return overlapping && needsHelp;
    } finally {
      endpoint.unlock();
    }
  }

  private void requireOpen() {
    if (closing) {
      throw new IllegalStateException(name + " is closed");
    }
  }

  private boolean handle(Piece piece) {
    if (!closing) {
      links[Arrays.binarySearch(peers, piece.peer)].take(piece);
    }
    return true;
  }

  public void await() {
    try {
      if (!group.runtime().waiter().await(isOver, whoWaits)) {
        throw group.agreement().giveUp(whoWaits);
      } else if (endpoint.needsPasses()) {
        group.runtime().progress().wake(false);
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean isOver() {
    endpoint.lock();
    try {
      requireOpen();
      if (!started) {
        throw new IllegalStateException("awaitGhosts() on " + name + " without startGhosts()");
      }
      for (int polls = 0; !areLinksDone(); polls++) {
        if (polls == MOST_POLLS || !endpoint.poll()) {
          return false;
        }
      }
      started = false;
      endpoint.listen(false);
      return true;
    } finally {
      endpoint.unlock();
    }
  }

  private boolean areLinksDone() {
    boolean done = true;
    for (GhostLink link : links) {
      if (!link.isReceived()) {
        requirePeer(link);
      }
      done &= link.isDone() && link.isReceived();
    }
    return done;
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

  /** Tells the neighbours, after the last update's data. What comes is thrown away. */
  void stop(boolean byException) {
    if (BrokenProtocol.exists()) {
      return;
    }
    endpoint.lock();
    try {
      for (int i = 0; i < peers.length && !closing; i++) {
        int how = byException ? GhostLink.CLOSED_BY_EXCEPTION : GhostLink.CLOSED;
        endpoint.post(new OutgoingMessage(peers[i], how, Flow.ONE_WAY).begin(0));
      }
      closing = true;
      endpoint.listen(true);
    } finally {
      endpoint.unlock();
    }
    group.runtime().progress().wake(true);
  }

  void end(boolean settled) {
    endpoint.end(settled);
    if (!BrokenProtocol.exists()) {
      Stream.of(links).forEach(GhostLink::free);
    }
  }
}
