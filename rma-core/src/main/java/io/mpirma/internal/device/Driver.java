package io.mpirma.internal.device;

import io.mpirma.RmaException;
import io.mpirma.internal.ffi.DriverLibrary;

/**
 * One device, through its driver. Any thread may call. Copies are queued on a stream, in order, and
 * have happened only when {@link #await} returns. An error is an {@link RmaException} with the
 * driver's name for it.
 */
public interface Driver {
  /** The words by which another process opens a block. */
  int SHARE_WORDS = 8;

  /** Loads a driver's library. */
  static DriverLibrary load(String name) {
    try {
      return DriverLibrary.load(name);
    } catch (RmaException e) {
      throw new NoDeviceException(String.valueOf(e.getMessage()));
    }
  }

  /** The device's name and kind. */
  String describe();

  long context();

  /** The most bytes that one block can have, however much room there is. */
  long largestBlock();

  /** A block's handle. It is not zeroed. */
  long allocate(long bytes);

  /** Takes a reference to another library's block; throws unless it has that many bytes. */
  void adopt(long handle, long bytes);

  /** Undoes {@link #allocate} if {@code own}, or else {@link #adopt}. */
  void free(long handle, boolean own);

  /** The handle of what begins at {@code offset}. Throws if this driver has none for it. */
  long handleAt(long handle, long offset);

  /** Whether two ranges share a byte. */
  boolean overlap(long a, long offsetInA, long b, long offsetInB, long bytes);

  /** The address of pinned memory, which lasts until {@link #close}. */
  long pin(long bytes);

  /** It lasts until {@link #close}. */
  long newStream();

  void zero(long stream, long handle, long bytes);

  void write(long stream, long from, long handle, long offset, long bytes);

  void read(long stream, long handle, long offset, long to, long bytes);

  void copy(long stream, long from, long fromOffset, long to, long toOffset, long bytes);

  void await(long stream);

  /** Throws with the reason if the block cannot be shared. */
  long[] share(long handle);

  /** A handle to a block that another process of this host has shared. Throws with the reason. */
  long openShared(long[] words);

  void closeShared(long handle);

  void close();
}
