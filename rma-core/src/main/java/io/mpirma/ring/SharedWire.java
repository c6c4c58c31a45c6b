package io.mpirma.ring;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A lane in shared memory. The stamp is written last and publishes the slot; on a raw lane it is
 * also a sequence lock.
 *
 * @param source the source's window
 * @param destination the destination's window
 */
record SharedWire(Layout layout, boolean safe, MemorySegment source, MemorySegment destination)
    implements Wire {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  private static final int PIECE_BYTES = 32 * 1024;

  @Override
  public void write(long sequence, Object payload, int offset, int length) {
    long slot = layout.slot(sequence);
    if (!safe) {
      LONGS.setOpaque(destination, slot + Layout.STAMP, -sequence);
      VarHandle.storeStoreFence(); // A reader that sees any new byte also sees the old stamp gone.
    }
    destination.set(JAVA_INT, slot + Layout.LENGTH, length);
    // Not from a segment: its arena could close half way, and what was published cannot be undone.
    if (length > PIECE_BYTES && safe && payload instanceof byte[]) {
      writeInPieces(slot, sequence, payload, offset, length);
    } else {
      Wire.copy(payload, offset, destination, slot + Layout.PAYLOAD, length);
    }
    // Release: whoever sees the stamp sees the payload.
    LONGS.setRelease(destination, slot + Layout.STAMP, sequence);
    VarHandle.fullFence(); // Complete at the destination: no later load passes the stamp.
  }

  /** Lets the receiver copy the first pieces out while later ones are copied in. */
  private void writeInPieces(long slot, long sequence, Object payload, int offset, int length) {
    LONGS.set(destination, slot + Layout.WRITTEN, 0L);
    // Release: whoever sees this stamp sees the new length, and not the last message's count.
    LONGS.setRelease(destination, slot + Layout.STAMP, -sequence);
    for (int done = 0; done < length; done += PIECE_BYTES) {
      int piece = Math.min(PIECE_BYTES, length - done);
      Wire.copy(payload, offset + done, destination, slot + Layout.PAYLOAD + done, piece);
      // Release: whoever sees the count sees that many bytes.
      LONGS.setRelease(destination, slot + Layout.WRITTEN, (long) done + piece);
    }
  }

  @Override
  public long acknowledged() {
    // Acquire: the slot is overwritten only after the reads that the acknowledgement follows.
    return (long) LONGS.getAcquire(source, layout.receipt() + Layout.ACKNOWLEDGED);
  }

  @Override
  public boolean isDestinationClosed() {
    // Acquire: the last acknowledgement is then visible too.
    return (long) LONGS.getAcquire(source, layout.receipt() + Layout.CLOSED) != 0;
  }

  @Override
  public long stamp(long slot) {
    // Acquire: pairs with the release in write.
    return (long) LONGS.getAcquire(destination, slot + Layout.STAMP);
  }

  @Override
  public int length(long slot) {
    return destination.get(JAVA_INT, slot + Layout.LENGTH);
  }

  @Override
  public int written(long slot) {
    // Acquire: pairs with the release in writeInPieces.
    return (int) (long) LONGS.getAcquire(destination, slot + Layout.WRITTEN);
  }

  @Override
  public void read(long slot, byte[] into, int from, int to) {
    MemorySegment.copy(destination, JAVA_BYTE, slot + Layout.PAYLOAD + from, into, from, to - from);
  }

  @Override
  public boolean isIntact(long slot, long sequence, byte[] copy, int length) {
    VarHandle.loadLoadFence(); // The stamp is read again only after the whole copy.
    return safe || stamp(slot) == sequence;
  }

  @Override
  public void acknowledge(long sequence) {
    // Release: the copies out of the slots come first.
    LONGS.setRelease(source, layout.receipt() + Layout.ACKNOWLEDGED, sequence);
  }

  @Override
  public void announceClose() {
    // Release: after the last acknowledgement.
    LONGS.setRelease(source, layout.receipt() + Layout.CLOSED, 1L);
  }
}
