package io.mpirma.async;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.window.Buffer;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A message that has come. A small one has been taken from MPI; any other is still MPI's. */
final class Arrival {
  /** Every MPI sends this much without waiting for a receive. */
  static final int LARGEST_SMALL = 2048;

  final int source;
  final int tag;
  final int bytes;

  /** The {@code MPI_Message} of a large one. */
  final long handle;

  // Its places in the mailbox while it has no receive.
  Chain.@Nullable Node<Arrival> underSource;
  Chain.@Nullable Node<Arrival> underAny;

  /** A small one's bytes are there until the next message comes, unless they are kept. */
  private final long scratch;

  private byte @Nullable [] kept;

  /** Of the message that {@code probe} has just found. */
  Arrival(Probe probe, long scratch) {
    this.source = probe.source();
    this.tag = probe.tag();
    this.bytes = probe.bytes();
    this.handle = probe.handle();
    this.scratch = scratch;
    if (bytes <= LARGEST_SMALL) {
      probe.receive(scratch);
    }
  }

  boolean isSmall() {
    return bytes <= LARGEST_SMALL;
  }

  /** Moves a small one's bytes to the heap, once. */
  byte[] keep() {
    byte[] data = kept;
    if (data == null) {
      data = new byte[bytes];
      MemorySegment.copy(ALL, JAVA_BYTE, scratch, data, 0, bytes);
      kept = data;
    }
    return data;
  }

  /** Writes a small one to a caller's segment. Throws if its arena is closed. */
  void deliver(MemorySegment into) {
    if (kept != null) {
      MemorySegment.copy(kept, 0, ALL, JAVA_BYTE, scratch, bytes);
    }
    Buffer.deliver(scratch, into, bytes);
  }
}
