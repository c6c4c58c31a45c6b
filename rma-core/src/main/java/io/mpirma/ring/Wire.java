package io.mpirma.ring;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * How one end of a lane reaches its slots and its receipt. One thread at a time may write, one may
 * read, and one may acknowledge.
 */
sealed interface Wire permits SharedWire, CallWire {
  /** What {@link #stamp} gives for a header that is being written. */
  long TORN = Long.MIN_VALUE;

  // At the source.

  /** Writes from a {@code byte[]} or a segment. Complete at the destination on return. */
  void write(long sequence, Object payload, int offset, int length);

  /** A sequence that the destination has acknowledged; it may lag. */
  long acknowledged();

  boolean isDestinationClosed();

  // At the destination.

  /** The sequence in a slot: 0 for none, and negated while it is known to be unfinished. */
  long stamp(long slot);

  /** The length in a slot, which is junk if the slot is being overwritten. */
  int length(long slot);

  /** How many bytes of an unfinished slot's payload are final. */
  int written(long slot);

  /** Copies bytes {@code from} to {@code to} of a payload to the same place in an array. */
  void read(long slot, byte[] into, int from, int to);

  /** Whether what was read is exactly what {@code sequence} carried. */
  boolean isIntact(long slot, long sequence, byte[] copy, int length);

  void acknowledge(long sequence);

  void announceClose();

  static void copy(Object payload, int offset, MemorySegment to, long at, int length) {
    if (payload instanceof byte[] array) {
      MemorySegment.copy(array, offset, to, JAVA_BYTE, at, length);
    } else {
      MemorySegment.copy((MemorySegment) payload, offset, to, at, length);
    }
  }
}
