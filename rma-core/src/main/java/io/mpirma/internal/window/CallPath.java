package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.OneSided;
import io.mpirma.internal.ffi.Op;
import io.mpirma.internal.ffi.Osc;
import io.mpirma.internal.ffi.PinnedTransfer;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.quirk.WrongSums;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The path of MPI calls, each followed by a flush. Heap memory can move before the flush, so it
 * passes through a slot's native buffer, in pieces.
 */
final class CallPath {
  /** MPI counts in {@code int}. */
  private static final long LARGEST_CALL = 1 << 30;

  /** Below this, a copy costs less than holding a segment's arena open. */
  private static final long SMALLEST_PINNED = 8 * 1024;

  private final Slots slots;

  /** Null if no call crosses a network, and no thread polls one. */
  private final @Nullable Network network;

  private final long win;
  private final int shift;
  private final ValueLayout layout;
  private final long datatype;
  private final boolean fetchAndOp;
  private final long largestSum;

  /** Each {@code at} below is a displacement in bytes. */
  CallPath(Region region, Slots slots, Osc component) {
    ElementType kind = region.kind();
    this.slots = slots;
    this.network =
        region.networked() || region.polled() ? region.group().runtime().network() : null;
    this.win = region.win().handle();
    this.shift = kind.shift;
    this.layout = kind.layout();
    this.datatype = Handles.constant(kind.datatype());
    this.fetchAndOp = WrongSums.trustsFetchAndOp(component, kind.isInt() || kind.isLong());
    this.largestSum = Math.min(WrongSums.mostBytesPerSum(kind.bytes()), LARGEST_CALL);
  }

  // The machine is little-endian, so a narrow element is the first bytes of its word.

  /**
   * Returns what a get or an add has read. The machine is little-endian, so a narrow element is the
   * first bytes of its word.
   */
  long scalar(Operation operation, int rank, long at, long bits) {
    try {
      long slot = enter();
      try {
        long in = slot + Slots.SCRATCH;
        long out = in + Long.BYTES;
        ALL.set(JAVA_LONG_UNALIGNED, in, bits);
        if (operation == Operation.PUT) {
          OneSided.put(in, 1L << shift, rank, at, win);
        } else if (operation == Operation.GET) {
          OneSided.get(out, 1L << shift, rank, at, win);
        } else if (fetchAndOp) {
          OneSided.fetchAndOp(Op.SUM, in, out, datatype, rank, at, win);
        } else {
          OneSided.addAll(in, out, 1, datatype, rank, at, win);
        }
        OneSided.flush(rank, win);
        return ALL.get(JAVA_LONG_UNALIGNED, out);
      } finally {
        leave(slot);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  void write(int rank, long at, Object array, int offset, int count) {
    long slot = enter();
    try {
      long buffer = slots.staging(slot);
      for (int done = 0, piece; done < count; done += piece) {
        piece = Math.min(count - done, slots.stagingBytes >> shift);
        MemorySegment.copy(array, offset + done, ALL, layout, buffer, piece);
        send(buffer, (long) piece << shift, rank, at + ((long) done << shift));
      }
    } finally {
      leave(slot);
    }
  }

  void read(int rank, long at, Object array, int offset, int count) {
    long slot = enter();
    try {
      long buffer = slots.staging(slot);
      for (int done = 0, piece; done < count; done += piece) {
        piece = Math.min(count - done, slots.stagingBytes >> shift);
        fetch(buffer, (long) piece << shift, rank, at + ((long) done << shift));
        MemorySegment.copy(ALL, layout, buffer, array, offset + done, piece);
      }
    } finally {
      leave(slot);
    }
  }

  void transfer(boolean put, int rank, long at, MemorySegment segment) {
    long bytes = segment.byteSize();
    boolean inPlace = segment.isNative() && bytes >= SMALLEST_PINNED;
    long slot = enter();
    try {
      for (long done = 0, piece; done < bytes; done += piece) {
        piece = Math.min(bytes - done, inPlace ? LARGEST_CALL : slots.stagingBytes);
        if (inPlace) {
          PinnedTransfer.run(put, segment, done, piece, rank, at + done, win);
        } else if (put) {
          MemorySegment.copy(segment, done, ALL, slots.staging(slot), piece);
          send(slots.staging(slot), piece, rank, at + done);
        } else {
          fetch(slots.staging(slot), piece, rank, at + done);
          MemorySegment.copy(ALL, slots.staging(slot), segment, done, piece);
        }
      }
    } finally {
      leave(slot);
    }
  }

  void addAll(int rank, long at, Object deltas, Object previous, int count) {
    long slot = enter();
    try {
      int half = slots.stagingBytes / 2;
      long buffer = slots.staging(slot);
      for (int done = 0, piece; done < count; done += piece) {
        piece = Math.min(count - done, half >> shift);
        MemorySegment.copy(deltas, done, ALL, layout, buffer, piece);
        start(
            Operation.ADD,
            rank,
            at + ((long) done << shift),
            buffer,
            buffer + half,
            (long) piece << shift);
        flush(rank);
        MemorySegment.copy(ALL, layout, buffer + half, previous, done, piece);
      }
    } finally {
      leave(slot);
    }
  }

  void start(Operation operation, int rank, long at, long in, long out, long bytes) {
    for (long done = 0, piece; done < bytes; done += piece) {
      piece = Math.min(bytes - done, operation == Operation.ADD ? largestSum : LARGEST_CALL);
      switch (operation) {
        case PUT -> OneSided.put(in + done, piece, rank, at + done, win);
        case GET -> OneSided.get(out + done, piece, rank, at + done, win);
        case ADD ->
            OneSided.addAll(in + done, out + done, piece >> shift, datatype, rank, at + done, win);
      }
    }
  }

  void flush(int rank) {
    OneSided.flush(rank, win);
  }

  private void send(long buffer, long bytes, int rank, long at) {
    OneSided.put(buffer, bytes, rank, at, win);
    OneSided.flush(rank, win);
  }

  private void fetch(long buffer, long bytes, int rank, long at) {
    OneSided.get(buffer, bytes, rank, at, win);
    OneSided.flush(rank, win);
  }

  /** Returns a slot, for one operation's calls. */
  long enter() {
    BrokenProtocol.check(); // MPI may still be using a slot's memory.

    if (network == null) {
      return slots.claim();
    }
    network.enter();
    try {
      return slots.claim();
    } catch (RuntimeException | Error e) {
      network.leave();
      throw e;
    }
  }

  void leave(long slot) {
    slots.release(slot);
    if (network != null) {
      network.leave();
    }
  }
}
