package io.mpirma.ring;

import static io.mpirma.internal.ffi.Memory.ALL;
import static io.mpirma.ring.LaneLayout.PIECE_BYTES;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A lane in shared memory. The stamp is written last and publishes the slot; on a raw lane it is
 * also a sequence lock.
 *
 * <p>It goes by address, because an arena's checks would be a third of a small message's work.
 */
final class SharedWire implements Wire {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  private final LaneLayout layout;
  private final boolean safe;
  private final MemorySegment guarded;

  // Addresses: of the lane's control, and of the destination's window.
  private final long control;
  private final long base;

  @SuppressWarnings("unused") // Keeps the loads that warm the cache from being optimised away.
  private int warmed;

  /** The segment is the window of the lane's destination. */
  SharedWire(LaneLayout layout, boolean safe, MemorySegment destination) {
    this.layout = layout;
    this.safe = safe;
    this.guarded = destination;
    this.control = destination.address() + layout.control();
    this.base = destination.address();
  }

  @Override
  public void write(long slot, long sequence, Object payload, int offset, int length) {
    long at = base + slot;
    if (!safe) {
      LONGS.setOpaque(ALL, at + LaneLayout.STAMP, -sequence);
      VarHandle.storeStoreFence(); // A reader that sees any new byte also sees the old stamp gone.
    }
    if (length <= LaneLayout.LONGEST_SHORT) {
      // The second line first. While a store waited for it, a poll would take the first one back.
      ALL.set(JAVA_BYTE, at + LaneLayout.PAYLOAD + length - 1, (byte) 0);
      VarHandle.storeStoreFence(); // Keeps the compiler to that order.
    }
    ALL.set(JAVA_INT_UNALIGNED, at + LaneLayout.LENGTH, length);
    // Not from a segment: its arena could close half way, and what was published cannot be undone.
    if (length > PIECE_BYTES && safe && payload instanceof byte[]) {
      writeInPieces(at, sequence, payload, offset, length);
    } else {
      Wire.copy(payload, offset, ALL, at + LaneLayout.sharedPayload(length), length);
    }
    // Release: whoever sees the stamp sees the payload.
    LONGS.setRelease(ALL, at + LaneLayout.STAMP, sequence);
    VarHandle.fullFence(); // Complete at the destination: no later load passes the stamp.
  }

  /** Lets the receiver copy the first pieces out while later ones are copied in. */
  private static void writeInPieces(
      long at, long sequence, Object payload, int offset, int length) {
    LONGS.set(ALL, at + LaneLayout.WRITTEN, 0L);
    // Release: whoever sees this stamp sees the new length, and not the last message's count.
    LONGS.setRelease(ALL, at + LaneLayout.STAMP, -sequence);
    for (int done = 0; done < length; done += PIECE_BYTES) {
      int piece = Math.min(PIECE_BYTES, length - done);
      Wire.copy(payload, offset + done, ALL, at + LaneLayout.sharedPayload(length) + done, piece);
      // Release: whoever sees the count sees that many bytes.
      LONGS.setRelease(ALL, at + LaneLayout.WRITTEN, (long) done + piece);
    }
  }

  @Override
  public void warmToWrite(long slot, int count, int length) {
    // The CPU overlaps the misses of a longer message by itself.
    if (length <= LaneLayout.LONGEST_SHORT) {
      for (int i = 0; i < count; i++, slot = layout.after(slot)) {
        // The guard is on the stamp's line, and spare on this path.
        ALL.set(JAVA_BYTE, base + slot + LaneLayout.GUARD, (byte) 0);
        ALL.set(JAVA_BYTE, base + slot + LaneLayout.PAYLOAD + length - 1, (byte) 0);
      }
    }
  }

  @Override
  public void warmToRead(long slot, int count, int length) {
    if (length <= LaneLayout.LONGEST_SHORT && safe) {
      int sum = 0;
      for (int i = 0; i < count; i++, slot = layout.after(slot)) {
        sum += ALL.get(JAVA_BYTE, base + slot);
        sum += ALL.get(JAVA_BYTE, base + slot + LaneLayout.PAYLOAD + length - 1);
      }
      warmed = sum;
    }
  }

  @Override
  public long acknowledged() {
    // Acquire: the slot is overwritten only after the reads that the acknowledgement follows.
    return (long) LONGS.getAcquire(ALL, control + LaneLayout.ACKNOWLEDGED);
  }

  @Override
  public long destinationState() {
    // Acquire: the last acknowledgement is then visible too.
    return (long) LONGS.getAcquire(ALL, control + LaneLayout.DESTINATION_CLOSED);
  }

  @Override
  public void announceSource(long state) {
    // Release: after the last message.
    LONGS.setRelease(ALL, control + LaneLayout.SOURCE_CLOSED, state);
  }

  @Override
  public long sourceState() {
    // Acquire: the last message is then visible too.
    return (long) LONGS.getAcquire(guarded, layout.control() + LaneLayout.SOURCE_CLOSED);
  }

  @Override
  public long stamp(long slot) {
    // Acquire: pairs with the release in write.
    return (long) LONGS.getAcquire(ALL, base + slot + LaneLayout.STAMP);
  }

  @Override
  public long peek(long slot) {
    // Acquire: the next turn of a polling loop loads afresh.
    return (long) LONGS.getAcquire(guarded, slot + LaneLayout.STAMP);
  }

  @Override
  public int length(long slot) {
    return ALL.get(JAVA_INT_UNALIGNED, base + slot + LaneLayout.LENGTH);
  }

  @Override
  public int written(long slot) {
    // Acquire: pairs with the release in writeInPieces.
    return (int) (long) LONGS.getAcquire(ALL, base + slot + LaneLayout.WRITTEN);
  }

  @Override
  public void read(long slot, byte[] into, int from, int to) {
    long payload = base + slot + LaneLayout.sharedPayload(to); // A part is read only of a long one.
    if (to >= PIECE_BYTES && safe) {
      readAndOwn(payload, into, from, to);
    } else {
      MemorySegment.copy(ALL, JAVA_BYTE, payload + from, into, from, to - from);
    }
  }

  /**
   * Writes one byte of each line back, unchanged, so that no line is left in both caches. Between
   * cores that share no cache, overwriting such a line costs the sender twice as much. Only on a
   * safe lane is the slot the receiver's to write.
   */
  private static void readAndOwn(long payload, byte[] into, int from, int to) {
    for (int start = from; start < to; start += PIECE_BYTES) {
      int end = Math.min(start + PIECE_BYTES, to);
      MemorySegment.copy(ALL, JAVA_BYTE, payload + start, into, start, end - start);
      for (int i = start; i < end; i += LaneLayout.CACHE_LINE) {
        ALL.set(JAVA_BYTE, payload + i, into[i]);
      }
    }
  }

  @Override
  public boolean isIntact(long slot, long sequence, byte[] copy, int length) {
    VarHandle.loadLoadFence(); // The stamp is read again only after the whole copy.
    return safe || stamp(slot) == sequence;
  }

  @Override
  public void acknowledge(long sequence) {
    // Release: the copies out of the slots come first.
    LONGS.setRelease(ALL, control + LaneLayout.ACKNOWLEDGED, sequence);
  }

  @Override
  public void announceDestination(long state) {
    // Release: after the last acknowledgement.
    LONGS.setRelease(ALL, control + LaneLayout.DESTINATION_CLOSED, state);
  }
}
