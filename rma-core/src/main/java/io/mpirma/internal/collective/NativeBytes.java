package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;

/** Native memory that grows as it is filled, so that an idle communicator has none. */
final class NativeBytes {
  private static final long MOST_KEPT = 256 * 1024;

  private long address;
  private long capacity;
  private long size;

  /** Returns where to write so many more. Earlier addresses are no longer good. */
  long append(long bytes) {
    if (size + bytes > capacity) {
      long larger = Math.max(size + bytes, 2 * capacity);
      long moved = Memory.allocate(larger);
      MemorySegment.copy(ALL, address, ALL, moved, size);
      Memory.free(address);
      address = moved;
      capacity = larger;
    }
    size += bytes;
    return address + size - bytes;
  }

  void append(long from, long bytes) {
    MemorySegment.copy(ALL, from, ALL, append(bytes), bytes);
  }

  long address() {
    return address;
  }

  long size() {
    return size;
  }

  void clear() {
    size = 0;
    if (capacity > MOST_KEPT) {
      free();
    }
  }

  void free() {
    Memory.free(address);
    address = 0;
    capacity = 0;
    size = 0;
  }
}
