package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.ffi.ElementType;
import java.util.List;

/** Boxes of this rank's block, as one stream of bytes. Each call does a part of the stream. */
final class PackedBoxes {

  private record Part(long address, StridedCopy pack, StridedCopy unpack) {}

  final long bytes;

  private final GridBlock own;
  private final int size;
  private final Part[] parts;

  PackedBoxes(GridBlock own, ElementType kind, List<Box> boxes) {
    this.own = own;
    this.size = kind.bytes();
    this.bytes = boxes.stream().mapToLong(Box::count).sum() * kind.bytes();
    this.parts = boxes.stream().map(box -> part(own, kind, box)).toArray(Part[]::new);
  }

  private static Part part(GridBlock own, ElementType kind, Box box) {
    long[] extents = Boxes.extents(box);
    long[] packed = StridedCopy.packed(extents, kind.bytes());
    return new Part(
        own.address + own.offsetOf(box),
        new StridedCopy(kind, extents, own.strides, packed),
        new StridedCopy(kind, extents, packed, own.strides));
  }

  void pack(long offset, long to, long length) {
    move(true, Line.COPY, offset, to, length);
  }

  void unpack(long offset, long from, long length) {
    move(false, Line.COPY, offset, from, length);
  }

  /** Does nothing if an accumulate holds the block's lock. */
  boolean tryAdd(long offset, long from, long length) {
    if (!own.tryLock()) {
      return false;
    }
    try {
      move(false, Line.ADD, offset, from, length);
      return true;
    } finally {
      own.unlock();
    }
  }

  void clear() {
    for (long offset = 0; offset < bytes; offset += Zeros.BYTES) {
      unpack(offset, Zeros.ADDRESS, Math.min(Zeros.BYTES, bytes - offset));
    }
  }

  private void move(boolean packs, Line line, long offset, long address, long length) {
    long start = 0;
    for (Part part : parts) {
      long end = start + part.pack.cells * size;
      long from = Math.max(offset, start);
      long to = Math.min(offset + length, end);
      long packed = address - offset + start;
      if (from < to) {
        (packs ? part.pack : part.unpack)
            .run(
                line,
                ALL,
                packs ? part.address : packed,
                ALL,
                packs ? packed : part.address,
                (from - start) / size,
                (to - from) / size);
      }
      start = end;
    }
  }
}
