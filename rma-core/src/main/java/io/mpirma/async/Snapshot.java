package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.channel.SendBuffer;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;

/**
 * What a send has yet to send of memory that may change or be freed once the call returns. The
 * submitting thread sends from the front and copies from the back, until the two meet. So a
 * receiver that is ready spares it most of the copy.
 */
final class Snapshot implements SendBuffer {
  private static final int PIECE_BYTES = 64 * 1024;

  private final MemorySegment segment;
  private final long copy;
  private long sentUpTo;
  private long copiedFrom;

  Snapshot(MemorySegment segment) {
    this.segment = segment;
    this.copy = Memory.allocate(segment.byteSize());
    this.copiedFrom = segment.byteSize();
  }

  /** Whether it no longer needs the segment, and so any thread may read it. */
  boolean isTaken() {
    return copiedFrom <= sentUpTo;
  }

  long sentUpTo() {
    return sentUpTo;
  }

  void copyPiece() {
    long from = Math.max(sentUpTo, copiedFrom - PIECE_BYTES);
    MemorySegment.copy(segment, from, ALL, copy + from, copiedFrom - from);
    copiedFrom = from;
  }

  @Override
  public long bytes() {
    return segment.byteSize();
  }

  @Override
  public long fixedAddress() {
    return copiedFrom == 0 ? copy : 0;
  }

  @Override
  public void read(long offset, long to, long bytes) {
    long direct = Math.clamp(copiedFrom - offset, 0, bytes);
    if (direct > 0) {
      MemorySegment.copy(segment, offset, ALL, to, direct);
    }
    MemorySegment.copy(ALL, copy + offset + direct, ALL, to + direct, bytes - direct);
    sentUpTo = offset + bytes;
  }

  @Override
  public void end(boolean reusable) {
    sentUpTo = bytes();
    if (reusable) {
      Memory.free(copy);
    }
  }
}
