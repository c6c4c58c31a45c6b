package io.mpirma.ring;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/**
 * How one end of a lane reaches its slots and its control block. One thread at a time may write,
 * one may read, and one may acknowledge, each while it holds a {@link LaneLock}.
 */
sealed interface Wire permits SharedWire, CallWire, MessageWire {
  /** What {@link #stamp} gives for a header that is being written. */
  long TORN = Long.MIN_VALUE;

  // The state of an end.
  long OPEN = 0;
  long CLOSED = 1;
  long CLOSED_BY_EXCEPTION = 2;

  /** How many slots are warmed at a time. */
  int WARM_SLOTS = 8;

  // At the source.

  /**
   * Writes from a {@code byte[]} or a segment. Complete at the destination on return, or over a
   * network by the next collective.
   */
  void write(long slot, long sequence, Object payload, int offset, int length);

  /**
   * Draws free slots into this core's cache, for messages of {@code length}. Their misses then
   * overlap, where each send would wait for its own. It may spoil their old payloads.
   */
  default void warmToWrite(long slot, int count, int length) {}

  /** A sequence that the destination has acknowledged; it may lag. */
  long acknowledged();

  /** As of the last {@link #acknowledged}, or later. */
  long destinationState();

  /** After the last write. */
  void announceSource(long state);

  // At the destination.

  /** Draws slots into this core's cache, so that their misses overlap. It only reads them. */
  default void warmToRead(long slot, int count, int length) {}

  /** The sequence in a slot: 0 for none, and negated while it is known to be unfinished. */
  long stamp(long slot);

  /** As {@link #stamp}, for a caller without the lock. Throws once the window is closed. */
  default long peek(long slot) {
    return stamp(slot);
  }

  /** The length in a slot, which is junk if the slot is being overwritten. */
  int length(long slot);

  /** How many bytes of an unfinished slot's payload are final. */
  default int written(long slot) {
    return 0;
  }

  /**
   * Copies bytes {@code from} to {@code to} of a payload to the same place in an array. On a safe
   * lane it may write them back, so they must be final and unacknowledged.
   */
  void read(long slot, byte[] into, int from, int to);

  /** Whether what was read is exactly what {@code sequence} carried. */
  boolean isIntact(long slot, long sequence, byte[] copy, int length);

  void acknowledge(long sequence);

  void announceDestination(long state);

  /** Unless it is open, every message is in its slot. It throws once the window is closed. */
  long sourceState();

  static void copy(Object payload, int offset, MemorySegment to, long at, int length) {
    if (payload instanceof byte[] array) {
      MemorySegment.copy(array, offset, to, JAVA_BYTE, at, length);
    } else {
      MemorySegment.copy((MemorySegment) payload, offset, to, at, length);
    }
  }
}
