package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.internal.ffi.Probe;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A message that has come. A small one has been taken from MPI; any other is still MPI's. */
final class Arrival {
  /** Every MPI sends this much without waiting for a receive. */
  static final int LARGEST_SMALL = 2048;

  final int source;
  final int tag;
  final int bytes;

  /** The bytes of a small one. */
  final byte @Nullable [] data;

  /** The {@code MPI_Message} of any other. */
  final long handle;

  // Its places in the mailbox while it has no receive.
  Chain.@Nullable Node<Arrival> underSource;
  Chain.@Nullable Node<Arrival> underAny;

  /** Of the message that {@code probe} has just found, by way of {@code scratch}. */
  Arrival(Probe probe, long scratch) {
    this.source = probe.source();
    this.tag = probe.tag();
    this.bytes = probe.bytes();
    this.handle = probe.handle();
    byte[] small = bytes <= LARGEST_SMALL ? new byte[bytes] : null;
    if (small != null) {
      probe.receive(scratch);
      MemorySegment.copy(ALL, JAVA_BYTE, scratch, small, 0, bytes);
    }
    this.data = small;
  }
}
