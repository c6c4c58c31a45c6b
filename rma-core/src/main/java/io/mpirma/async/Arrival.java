package io.mpirma.async;

import io.mpirma.internal.channel.Lent;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A message that has come, or been offered. */
final class Arrival {
  static final long NOT_OFFERED = -1;

  final int source;
  final int tag;
  final int bytes;

  /** Its number as an offer that has not been accepted. */
  long offer = NOT_OFFERED;

  boolean mayGoInPlace;

  /** Where its bytes are, or are being gathered: in its frame, or in memory of its own. */
  long address;

  boolean ownsMemory;

  /** Where its bytes go instead, if it was accepted for a receive. */
  @Nullable Lent destination;

  int filled;

  /** What to do once it is whole. */
  @Nullable Runnable then;

  // Its places in the mailbox while it has no receive.
  Chain.@Nullable Node<Arrival> underSource;
  Chain.@Nullable Node<Arrival> underAny;

  Arrival(int source, int tag, int bytes) {
    this.source = source;
    this.tag = tag;
    this.bytes = bytes;
  }

  boolean isWhole() {
    return filled == bytes;
  }
}
