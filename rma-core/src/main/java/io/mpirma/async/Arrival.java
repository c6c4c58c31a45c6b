package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.channel.ReceiveBuffer;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A message that has come, or been offered. */
final class Arrival {
  final int source;
  final int tag;
  final int bytes;

  /** Its number as an offer; -1 for a short message. */
  long offer = -1;

  boolean mayGoInPlace;

  /** Whether its sender may yet report an error, even after the last byte. */
  boolean awaitsEnd;

  /** Why its sender could not read it. Its bytes then mean nothing. */
  @Nullable String error;

  /** Where its bytes are, or are being gathered: in its frame, or in memory of its own. */
  long address;

  private boolean ownsMemory;

  /** Where its bytes go instead, if it was accepted for a receive. */
  @Nullable ReceiveBuffer destination;

  int filled;

  // While it has no receive: its place in the allowance, and its places among those that have none.
  long placeInBacklog;
  Chain.@Nullable Node<Arrival> underSource;
  Chain.@Nullable Node<Arrival> underAny;

  Arrival(int source, int tag, int bytes) {
    this.source = source;
    this.tag = tag;
    this.bytes = bytes;
  }

  /** Moves what has come of a short message to memory of its own. */
  void keep() {
    if (!isOffer() && !ownsMemory) {
      long frame = address;
      address = Memory.allocate(bytes);
      ownsMemory = true;
      MemorySegment.copy(ALL, frame, ALL, address, filled);
    }
  }

  void free() {
    if (ownsMemory) {
      ownsMemory = false;
      Memory.free(address);
    }
  }

  boolean isOffer() {
    return offer >= 0;
  }

  boolean isWhole() {
    return filled == bytes && !awaitsEnd;
  }
}
