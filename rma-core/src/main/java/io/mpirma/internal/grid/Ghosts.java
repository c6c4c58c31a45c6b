package io.mpirma.internal.grid;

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
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Exchanges of ghosts. A rank sends at its start, and writes its block only from then on, so it
 * needs no word from its neighbours but their data. An accumulate adds the block's own ghosts
 * first, and then those of each neighbour in the order of their ranks.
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

  private final OwnGhosts ownGhosts;

  // Made once, so that an exchange allocates nothing.
  private final BooleanSupplier isOver;
  private final Awaited whoWaits;

  private int exchange = GhostLink.UPDATE;
  private boolean ownAreDone;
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
    this.ownGhosts =
        new OwnGhosts(own, kind, empty ? List.of() : GhostRegions.between(layout, rank, rank));
    this.isOver = this::isOver;
    this.whoWaits =
        new Awaited(
            rank,
            () -> "for rank " + awaitedPeer() + " to " + verb(exchange) + " the ghosts of " + name,
            () -> group.trace().inWorld(awaitedPeer()));
    this.endpoint = group.messages().open(name, this::handle, false);
  }

  private static String verb(int exchange) {
    return exchange == GhostLink.UPDATE ? "update" : "accumulate";
  }

  private int awaitedPeer() {
    return Stream.of(links)
        .filter(link -> !link.isReceived() || !link.isSent())
        .mapToInt(link -> link.peer)
        .findFirst()
        .orElse(Span.NO_PEER);
  }

  /** With {@code overlapping}, the caller will not wait at once. */
  public void startUpdate(boolean overlapping) {
    start(GhostLink.UPDATE, overlapping);
  }

  public void startAccumulate() {
    start(GhostLink.ACCUMULATE, false);
  }

  private void start(int kind, boolean overlapping) {
    try {
      if (startAll(kind, overlapping)) {
        group.runtime().progress().wake(true);
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Returns whether the background thread should help. */
  private boolean startAll(int kind, boolean overlapping) {
    endpoint.lock();
    try {
      requireOpen();
      if (started) {
        throw new IllegalStateException(
            "the ghosts of " + name + " are being updated; call awaitGhosts() first");
      }
      started = true;
      exchange = kind;
      boolean needsHelp = false;
      for (GhostLink link : links) {
        link.start(endpoint, kind, overlapping);
        needsHelp |= !link.isSent() || !endpoint.isNear(link.peer);
      }
      ownAreDone = kind == GhostLink.UPDATE;
      if (ownAreDone) {
        ownGhosts.update();
      }
      var _ = catchUp();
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
      finish();
      return true;
    } finally {
      endpoint.unlock();
    }
  }

  /** Returns whether all that the block is to get is in it. */
  private boolean catchUp() {
    ownAreDone = ownAreDone || ownGhosts.tryAddBack();
    boolean done = ownAreDone;
    for (GhostLink link : links) {
      done &= link.catchUp(done);
    }
    return done;
  }

  private boolean areLinksDone() {
    boolean done = catchUp();
    for (GhostLink link : links) {
      if (!link.isReceived()) {
        requirePeer(link);
      }
      done &= link.isSent();
    }
    return done;
  }

  /** Calls that differ have run to their end too, so the ranks are still in step. */
  private void finish() {
    int differing = Span.NO_PEER;
    for (GhostLink link : links) {
      if (!link.isMatched()) {
        differing = link.peer;
      } else if (exchange == GhostLink.ACCUMULATE) {
        link.clearGhosts();
      }
    }
    if (differing != Span.NO_PEER) {
      throw mismatch(differing, exchange == GhostLink.UPDATE ? "accumulates them" : "updates them");
    }
  }

  private CollectiveMismatchException mismatch(int peer, String doing) {
    return new CollectiveMismatchException(
        "rank %s %ss the ghosts of %s, but rank %s %s"
            .formatted(group.rank(), verb(exchange), name, peer, doing));
  }

  private void requirePeer(GhostLink link) {
    if (link.peerState == GhostLink.CLOSED_BY_EXCEPTION) {
      throw group
          .runtime()
          .failure()
          .unfinished(group.trace().inWorld(link.peer), "its use of " + name);
    } else if (link.peerState == GhostLink.CLOSED) {
      throw mismatch(link.peer, "is closing it");
    }
  }

  /** Tells the neighbours, after the last exchange's data. What comes is thrown away. */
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
