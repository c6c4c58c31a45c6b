package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Memory;

/** Native memory for the blocks that MPI cannot move in place, kept for reuse. */
final class BlockBuffers {
  private final int bytes;

  /** A stack, whose top is likely to be in the cache. */
  private final long[] kept;

  private int count;

  BlockBuffers(int bytes, int mostKept) {
    this.bytes = bytes;
    this.kept = new long[mostKept];
  }

  long take() {
    return count > 0 ? kept[--count] : Memory.allocate(bytes);
  }

  void give(long buffer) {
    if (count < kept.length) {
      kept[count++] = buffer;
    } else {
      Memory.free(buffer);
    }
  }

  void free() {
    while (count > 0) {
      Memory.free(kept[--count]);
    }
  }
}
