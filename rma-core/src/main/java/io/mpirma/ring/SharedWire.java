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

  @Override
  public void write(long sequence, Object payload, int offset, int length) {
    long slot = layout.slot(sequence);
    if (!safe) {
      LONGS.setOpaque(destination, slot + Layout.STAMP, -sequence);
      VarHandle.storeStoreFence(); // A reader that sees any new byte also sees the old stamp gone.
    }
    Wire.copy(payload, offset, destination, slot + Layout.PAYLOAD, length);
    destination.set(JAVA_INT, slot + Layout.LENGTH, length);
    // Release: whoever sees the stamp sees the payload.
    LONGS.setRelease(destination, slot + Layout.STAMP, sequence);
    VarHandle.fullFence(); // Complete at the destination: no later load passes the stamp.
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
  public boolean read(long slot, long sequence, byte[] into, int length) {
    MemorySegment.copy(destination, JAVA_BYTE, slot + Layout.PAYLOAD, into, 0, length);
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
