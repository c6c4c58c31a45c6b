package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Memory;

/** Native memory that is had when it is first needed, so that an idle communicator has none. */
final class Staging {
  private long address;
  private int size;

  /** What it held is lost if it has to grow. */
  long atLeast(int bytes) {
    if (bytes > size) {
      free();
      address = Memory.allocate(bytes);
      size = bytes;
    }
    return address;
  }

  long address() {
    return address;
  }

  void free() {
    Memory.free(address);
    address = 0;
    size = 0;
  }
}
