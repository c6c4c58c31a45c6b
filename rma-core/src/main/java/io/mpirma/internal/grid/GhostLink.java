package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import java.lang.foreign.MemorySegment;

/**
 * The exchanges with one neighbour, each of which is one message each way. An update sends cells to
 * its ghosts, and an accumulate sends ghosts to its cells.
 */
final class GhostLink {
  // The kinds of message.
  static final int UPDATE = 0;
  static final int ACCUMULATE = 1;
  static final int CLOSED = 2;
  static final int CLOSED_BY_EXCEPTION = 3;

  final int peer;

  /** The kind of the neighbour's latest message. Its close comes after all of its data. */
  int peerState = UPDATE;

  private final PackedBoxes cells;
  private final PackedBoxes ghosts;
  private final Departure update;
  private final Departure accumulate;

  /** The kind of this rank's latest exchange. */
  private int kind = UPDATE;

  private Arrival current = new Arrival();

  /** What has come before its exchange has started. A neighbour is at most one ahead. */
  private Arrival next = new Arrival();

  /** Whether all that must be added before this neighbour's deposits has been. */
  private boolean mayAdd;

  private static final class Departure extends OutgoingMessage {
    final PackedBoxes boxes;

    /** Holds what had no credit at the start, if the boxes may then change. */
    long snapshot;

    boolean fromSnapshot;

    Departure(int peer, int kind, PackedBoxes boxes) {
      super(peer, kind, Flow.ONE_WAY);
      this.boxes = boxes;
    }

    void start(Endpoint endpoint, boolean mayChange) {
      fromSnapshot = false;
      if (endpoint.trySend(begin(boxes.bytes))) {
        return;
      } else if (mayChange) {
        snapshot = snapshot == 0 ? Memory.allocate(boxes.bytes) : snapshot;
        boxes.pack(bytesSent(), snapshot + bytesSent(), boxes.bytes - bytesSent());
        fromSnapshot = true;
      }
      endpoint.post(this);
    }

    @Override
    protected void read(long offset, long to, long length) {
      if (fromSnapshot) {
        MemorySegment.copy(ALL, snapshot + offset, ALL, to, length);
      } else {
        boxes.pack(offset, to, length);
      }
    }
  }

  /** A message of the neighbour's, as far as it has come. */
  private static final class Arrival {
    int kind;
    long bytes;
    boolean whole;

    /** So many of its bytes are in the block. The others wait in {@link #kept}. */
    long used;

    long kept;
  }

  GhostLink(GridLayout layout, GridBlock own, ElementType type, int rank, int peer) {
    this.peer = peer;
    this.cells =
        new PackedBoxes(
            own,
            type,
            GhostRegions.between(layout, rank, peer).stream()
                .map(GhostRegions.Border::cells)
                .toList());
    this.ghosts =
        new PackedBoxes(
            own,
            type,
            GhostRegions.between(layout, peer, rank).stream()
                .map(GhostRegions.Border::ghosts)
                .toList());
    this.update = new Departure(peer, UPDATE, cells);
    this.accumulate = new Departure(peer, ACCUMULATE, ghosts);
    current.whole = true;
  }

  /** With {@code overlapping}, the program may write the block before the exchange is over. */
  void start(Endpoint endpoint, int exchange, boolean overlapping) {
    Arrival spent = current;
    current = next;
    next = spent;
    spent.bytes = 0;
    spent.used = 0;
    spent.whole = false;
    kind = exchange;
    mayAdd = false;
    (exchange == UPDATE ? update : accumulate).start(endpoint, overlapping);
  }

  void take(Piece piece) {
    peerState = piece.kind;
    if (piece.kind >= CLOSED) {
      return;
    }
    boolean early = current.whole;
    Arrival arrival = early ? next : current;
    if (!early
        && piece.kind == kind
        && arrival.used == arrival.bytes
        && tryUse(piece.offset, piece.in, piece.bytes)) {
      arrival.used += piece.bytes;
    } else {
      if (arrival.kept == 0) {
        arrival.kept = Memory.allocate(Math.max(cells.bytes, ghosts.bytes));
      }
      MemorySegment.copy(ALL, piece.in, ALL, arrival.kept + piece.offset, piece.bytes);
    }
    arrival.kind = piece.kind;
    arrival.bytes += piece.bytes;
    arrival.whole = piece.isLast();
  }

  /** Uses what was kept, if it may. Returns whether nothing is left to come or to use. */
  boolean catchUp(boolean earlierAreAdded) {
    mayAdd = earlierAreAdded;
    long left = isMatched() ? current.bytes - current.used : 0;
    if (left > 0) {
      if (!tryUse(current.used, current.kept + current.used, left)) {
        return false;
      }
      current.used += left;
    }
    return current.whole;
  }

  private boolean tryUse(long offset, long from, long length) {
    if (kind == ACCUMULATE) {
      return mayAdd && cells.tryAdd(offset, from, length);
    }
    ghosts.unpack(offset, from, length);
    return true;
  }

  boolean isSent() {
    return update.isDone() && accumulate.isDone();
  }

  boolean isReceived() {
    return current.whole;
  }

  /** Once something has come: whether both ranks make the same call. If not, neither uses it. */
  boolean isMatched() {
    return current.kind == kind;
  }

  void clearGhosts() {
    ghosts.clear();
  }

  void free() {
    Memory.free(update.snapshot);
    Memory.free(current.kept);
    Memory.free(next.kept);
    update.snapshot = 0;
    current.kept = 0;
    next.kept = 0;
  }
}
