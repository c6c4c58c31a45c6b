package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** The cells that go to one neighbour in each update, and the ghosts that come from it. */
final class GhostLink {
  // The words of frames.
  static final int DATA = 0;
  static final int CLOSED = 1;
  static final int CLOSED_BY_EXCEPTION = 2;

  final int peer;

  /** How the neighbour has closed the grid in place of this update; else {@link #DATA}. */
  int peerState;

  private final Channel channel;
  private final Packing out;
  private final Packing in;

  private long sent;
  private long received;
  private boolean toldClosed;

  /** Holds what had no credit at the start, since the cells may then change. */
  private long snapshot;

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

  GhostLink(
      Channel channel, GridLayout layout, GridBlock own, ElementType kind, int rank, int peer) {
    this.peer = peer;
    this.channel = channel;
    this.out =
        new Packing(
            true,
            own,
            kind,
            GhostRegions.between(layout, rank, peer).stream()
                .map(GhostRegions.Region::cells)
                .toList());
    this.in =
        new Packing(
            false,
            own,
            kind,
            GhostRegions.between(layout, peer, rank).stream()
                .map(GhostRegions.Region::ghosts)
                .toList());
    this.sent = out.bytes;
    this.received = in.bytes;
  }

  void start() {
    sent = 0;
    received = 0;
    send(true);
    if (!isSent()) {
      snapshot = snapshot == 0 ? Memory.allocate(out.bytes) : snapshot;
      out.move(sent, snapshot + sent, out.bytes - sent);
    }
  }

  /** Returns whether it sent anything. */
  boolean send(boolean fromCells) {
    long before = sent;
    while (!isSent()) {
      int bytes = (int) Math.min(out.bytes - sent, channel.largestFrame(peer) & -Long.BYTES);
      long frame = channel.reserve(peer, bytes);
      if (frame == 0) {
        break;
      } else if (fromCells) {
        out.move(sent, frame, bytes);
      } else {
        MemorySegment.copy(ALL, snapshot + sent, ALL, frame, bytes);
      }
      channel.send(peer, DATA, bytes);
      sent += bytes;
    }
    return sent != before;
  }

  /** Returns whether anything came. */
  boolean receive() {
    long before = received;
    for (long frame; !isReceived() && peerState == DATA && (frame = channel.peek(peer)) != 0; ) {
      peerState = Frame.word(frame);
      if (peerState == DATA) {
        in.move(received, frame, Frame.bytes(frame));
        received += Frame.bytes(frame);
      }
      channel.release(peer);
    }
    return received != before;
  }

  boolean isSent() {
    return sent == out.bytes;
  }

  boolean isReceived() {
    return received == in.bytes;
  }

  /** After the last update's data. Returns whether the neighbour has been told. */
  boolean tellClosed(int how) {
    toldClosed = toldClosed || (isSent() && channel.trySend(peer, how, 0, 0));
    return toldClosed;
  }

  void free() {
    Memory.free(snapshot);
  }
}
