package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The cells that go to one neighbour in each update, and the ghosts that come from it. */
final class GhostLink extends OutgoingMessage {
  // The kinds of message.

  static final int DATA = 0;
  static final int CLOSED = 1;
  static final int CLOSED_BY_EXCEPTION = 2;

  /** How the neighbour has closed the grid, after all of its data; else {@link #DATA}. */
  int peerState;

  private final Packing out;
  private final Packing in;

  private long received;

  /** Holds what had no credit at the start, since the cells may then change. */
  private long snapshot;

  private boolean fromSnapshot;

  /** Holds what has come before its update has started. A neighbour is at most one ahead. */
  private long early;

  private long earlyBytes;

  /** Boxes of this rank's block, as one stream of bytes. */
  private static final class Packing {
    final long bytes;
    private final boolean packs;
    private final int size;
    private final StridedCopy[] copies;
    private final long[] addresses;

    Packing(boolean packs, GridBlock own, ElementType kind, List<Box> boxes) {
      this.packs = packs;
      this.size = kind.bytes();
      this.bytes = boxes.stream().mapToLong(Box::count).sum() * kind.bytes();
      this.addresses = boxes.stream().mapToLong(box -> own.address + own.offsetOf(box)).toArray();
      this.copies =
          boxes.stream()
              .map(Boxes::extents)
              .map(
                  extents -> {
                    long[] packed = StridedCopy.packed(extents, kind.bytes());
                    return new StridedCopy(
                        kind, extents, packs ? own.strides : packed, packs ? packed : own.strides);
                  })
              .toArray(StridedCopy[]::new);
    }

    /** Between part of the stream and the memory at {@code address}. */
    void move(long offset, long address, long length) {
      long start = 0;
      for (int i = 0; i < copies.length; start += copies[i++].cells * size) {
        long from = Math.max(offset, start);
        long to = Math.min(offset + length, start + copies[i].cells * size);
        long packed = address - offset + start;
        if (from < to) {
          copies[i].run(
              false,
              ALL,
              packs ? addresses[i] : packed,
              ALL,
              packs ? packed : addresses[i],
              (from - start) / size,
              (to - from) / size);
        }
      }
    }
  }

  GhostLink(GridLayout layout, GridBlock own, ElementType kind, int rank, int peer) {
    super(peer, DATA, Flow.ONE_WAY);
    this.out =
        new Packing(
            true,
            own,
            kind,
            GhostRegions.between(layout, rank, peer).stream()
                .map(GhostRegions.Border::cells)
                .toList());
    this.in =
        new Packing(
            false,
            own,
            kind,
            GhostRegions.between(layout, peer, rank).stream()
                .map(GhostRegions.Border::ghosts)
                .toList());

    this.received = in.bytes;
  }

  void startSending(Endpoint endpoint) {
    fromSnapshot = false;
    if (!endpoint.trySend(begin(out.bytes))) {
      snapshot = snapshot == 0 ? Memory.allocate(out.bytes) : snapshot;
      out.move(bytesSent(), snapshot + bytesSent(), out.bytes - bytesSent());
      fromSnapshot = true;
      endpoint.post(this);
    }
  }

  @Override
  protected void read(long offset, long to, long length) {
    if (fromSnapshot) {
      MemorySegment.copy(ALL, snapshot + offset, ALL, to, length);
    } else {
      out.move(offset, to, length);
    }
  }

  void startReceiving() {
    in.move(0, early, earlyBytes);
    received = earlyBytes;
    earlyBytes = 0;
  }

  void take(Piece piece) {
    if (piece.kind != DATA) {
      peerState = piece.kind;
    } else if (isReceived()) {
      early = early == 0 ? Memory.allocate(in.bytes) : early;
      MemorySegment.copy(ALL, piece.in, ALL, early + piece.offset, piece.bytes);
      earlyBytes += piece.bytes;
    } else {
      in.move(piece.offset, piece.in, piece.bytes);
      received += piece.bytes;
    }
  }

  boolean isReceived() {
    return received == in.bytes;
  }

  void free() {
    Memory.free(snapshot);
    Memory.free(early);
    snapshot = 0;
    early = 0;
  }
}
