package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Memory to copy zeros from. A fill would need a slice, and so allocate. */
final class Zeros {
  static final int BYTES = 16 * 1024;
  static final long ADDRESS = Arena.global().allocate(BYTES, 64).address();

  private Zeros() {}

  static void write(long to, long bytes) {
    for (long done = 0; done < bytes; done += BYTES) {
      MemorySegment.copy(ALL, ADDRESS, ALL, to + done, Math.min(BYTES, bytes - done));
    }
  }
}
