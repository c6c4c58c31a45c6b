package io.mpirma.ring;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * A raw lane over MPI calls. A message is one put and one flush. MPI does not order the bytes of a
 * put, so a reader trusts nothing that it cannot check: a guard word covers the header, and a
 * 64-bit checksum the payload. It has no acknowledgements, so its source never asks for the state
 * of the destination.
 */
final class CallWire implements Wire {

  private final LaneLayout layout;
  private final Storage storage;
  private final MemorySegment own;
  private final CRC32 crc32 = new CRC32();
  private final CRC32C crc32c = new CRC32C();

  /** A slot as it is sent. It grows to the longest message, and not beyond. */
  private byte[] image = new byte[LaneLayout.PAYLOAD];

  private MemorySegment imageView = MemorySegment.ofArray(image);

  CallWire(LaneLayout layout, Storage storage) {
    this.layout = layout;
    this.storage = storage;
    this.own = storage.part(storage.group().rank());
  }

  @Override
  public void write(long slot, long sequence, Object payload, int offset, int length) {
    if (image.length < LaneLayout.PAYLOAD + length) {
      image =
          new byte
              [LaneLayout.PAYLOAD
                  + Math.clamp(2L * image.length, length, layout.lane().capacity())];
      imageView = MemorySegment.ofArray(image);
    }
    Wire.copy(payload, offset, imageView, LaneLayout.PAYLOAD, length);
    long checksum = checksum(image, LaneLayout.PAYLOAD, length);
    imageView.set(JAVA_LONG_UNALIGNED, LaneLayout.STAMP, sequence);
    imageView.set(JAVA_INT_UNALIGNED, LaneLayout.LENGTH, length);
    imageView.set(JAVA_LONG_UNALIGNED, LaneLayout.CHECKSUM, checksum);
    imageView.set(JAVA_LONG_UNALIGNED, LaneLayout.GUARD, guard(sequence, length, checksum));
    storage.put(layout.lane().destination(), slot, image, 0, LaneLayout.PAYLOAD + length);
  }

  @Override
  public long acknowledged() {
    return 0;
  }

  @Override
  public long destinationState() {
    return OPEN;
  }

  @Override
  public void announceSource(long state) {
    storage.put(
        layout.lane().destination(),
        layout.control() + LaneLayout.SOURCE_CLOSED,
        new byte[] {(byte) state},
        0,
        1);
  }

  @Override
  public long sourceState() {
    return word(layout.control() + LaneLayout.SOURCE_CLOSED);
  }

  @Override
  public long stamp(long slot) {
    long sequence = word(slot + LaneLayout.STAMP);
    long expected = guard(sequence, length(slot), word(slot + LaneLayout.CHECKSUM));
    return word(slot + LaneLayout.GUARD) == expected ? sequence : TORN;
  }

  @Override
  public int length(long slot) {
    return (int) word(slot + LaneLayout.LENGTH);
  }

  @Override
  public void read(long slot, byte[] into, int from, int to) {
    MemorySegment.copy(own, JAVA_BYTE, slot + LaneLayout.PAYLOAD + from, into, from, to - from);
  }

  @Override
  public boolean isIntact(long slot, long sequence, byte[] copy, int length) {
    // Of the copy, which can no longer change, against a guard that names this very sequence.
    return word(slot + LaneLayout.GUARD) == guard(sequence, length, checksum(copy, 0, length));
  }

  @Override
  public void acknowledge(long sequence) {}

  @Override
  public void announceDestination(long state) {}

  private long word(long at) {
    long word = own.get(JAVA_LONG_UNALIGNED, at);
    VarHandle.acquireFence(); // Later reads, and the next turn of a polling loop, load afresh.
    return word;
  }

  /** Two CRCs of different polynomials, which the CPU computes at memory speed. */
  private long checksum(byte[] bytes, int offset, int length) {
    crc32.reset();
    crc32.update(bytes, offset, length);
    crc32c.reset();
    crc32c.update(bytes, offset, length);
    return crc32.getValue() << Integer.SIZE | crc32c.getValue();
  }

  /** It is 0 for a header of zeros, so that a fresh slot is a valid empty one. */
  private static long guard(long sequence, int length, long checksum) {
    return mix(mix(mix(sequence) + length) + checksum);
  }

  /** A bijection that spreads every bit over the whole word. */
  static long mix(long word) {
    long product = (word ^ (word >>> 32)) * 0x9e3779b97f4a7c15L;
    return product ^ (product >>> 29);
  }
}
