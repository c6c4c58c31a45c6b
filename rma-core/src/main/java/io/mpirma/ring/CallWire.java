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
 * A lane over MPI calls. A message is one put and one flush. MPI does not order the bytes of a put,
 * so a reader trusts nothing that it cannot check: a guard word covers the header, and a 64-bit
 * checksum the payload.
 */
final class CallWire implements Wire {
  private static final byte[] CLOSED = {1};

  private final Layout layout;
  private final Storage storage;
  private final MemorySegment own;
  private final CRC32 crc32 = new CRC32();
  private final CRC32C crc32c = new CRC32C();
  private final MemorySegment receipt = MemorySegment.ofArray(new long[2]);

  /** A slot as it is sent. It grows to the longest message, and not beyond. */
  private byte[] image = new byte[Layout.PAYLOAD];

  private MemorySegment imageView = MemorySegment.ofArray(image);

  CallWire(Layout layout, Storage storage) {
    this.layout = layout;
    this.storage = storage;
    this.own = storage.part(storage.group().rank());
  }

  @Override
  public void write(long slot, long sequence, Object payload, int offset, int length) {
    if (image.length < Layout.PAYLOAD + length) {
      image =
          new byte
              [Layout.PAYLOAD + Math.clamp(2L * image.length, length, layout.lane().capacity())];
      imageView = MemorySegment.ofArray(image);
    }
    Wire.copy(payload, offset, imageView, Layout.PAYLOAD, length);
    long checksum = checksum(image, Layout.PAYLOAD, length);
    imageView.set(JAVA_LONG_UNALIGNED, Layout.STAMP, sequence);
    imageView.set(JAVA_INT_UNALIGNED, Layout.LENGTH, length);
    imageView.set(JAVA_LONG_UNALIGNED, Layout.CHECKSUM, checksum);
    imageView.set(JAVA_LONG_UNALIGNED, Layout.GUARD, guard(sequence, length, checksum));
    storage.put(layout.lane().destination(), slot, image, 0, Layout.PAYLOAD + length);
  }

  @Override
  public long acknowledged() {
    long sequence = word(layout.receipt() + Layout.ACKNOWLEDGED);
    return word(layout.receipt() + Layout.RECEIPT_GUARD) == mix(sequence) ? sequence : 0;
  }

  @Override
  public boolean isDestinationClosed() {
    return word(layout.receipt() + Layout.CLOSED) != 0;
  }

  @Override
  public long stamp(long slot) {
    long sequence = word(slot + Layout.STAMP);
    long expected = guard(sequence, length(slot), word(slot + Layout.CHECKSUM));
    return word(slot + Layout.GUARD) == expected ? sequence : TORN;
  }

  @Override
  public int length(long slot) {
    return (int) word(slot + Layout.LENGTH);
  }

  @Override
  public void read(long slot, byte[] into, int from, int to) {
    MemorySegment.copy(own, JAVA_BYTE, slot + Layout.PAYLOAD + from, into, from, to - from);
  }

  @Override
  public boolean isIntact(long slot, long sequence, byte[] copy, int length) {
    // Of the copy, which can no longer change, against a guard that names this very sequence.
    return word(slot + Layout.GUARD) == guard(sequence, length, checksum(copy, 0, length));
  }

  @Override
  public void acknowledge(long sequence) {
    receipt.set(JAVA_LONG_UNALIGNED, Layout.ACKNOWLEDGED, sequence);
    receipt.set(JAVA_LONG_UNALIGNED, Layout.RECEIPT_GUARD, mix(sequence));
    storage.put(layout.lane().source(), layout.receipt(), receipt);
  }

  @Override
  public void announceClose() {
    storage.put(layout.lane().source(), layout.receipt() + Layout.CLOSED, CLOSED, 0, 1);
  }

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
  private static long mix(long word) {
    long product = (word ^ (word >>> 32)) * 0x9e3779b97f4a7c15L;
    return product ^ (product >>> 29);
  }
}
