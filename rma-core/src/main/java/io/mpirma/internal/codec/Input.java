package io.mpirma.internal.codec;

/**
 * Bytes that are being read. They may be anything, so every length is checked before it is used.
 */
public final class Input {
  byte[] bytes = {};
  int depth;
  private int at;
  private int end;

  public Input of(byte[] from, int length) {
    bytes = from;
    at = 0;
    end = length;
    depth = 0;
    return this;
  }

  static IllegalArgumentException damaged() {
    return new IllegalArgumentException("the bytes are cut short, or are not of this codec");
  }

  public void requireEnd() {
    if (at != end) {
      throw damaged();
    }
  }

  /** Returns where the next so many are. */
  int take(long length) {
    int start = at;
    if (length > end - start) {
      throw damaged();
    }
    at = start + (int) length;
    return start;
  }

  /** A count that must be below {@code bound}. */
  int readCount(int bound) {
    long count = 0;
    for (int shift = 0; shift < Integer.SIZE; shift += 7) {
      byte next = readByte();
      count |= (next & 0x7fL) << shift;
      if (next >= 0 && count < bound) {
        return (int) count;
      } else if (next >= 0) {
        break;
      }
    }
    throw damaged();
  }

  /** Of things that take a byte or more each. */
  int readLength() {
    return readCount(end - at);
  }

  boolean readBoolean() {
    return readCount(2) == 1;
  }

  byte readByte() {
    return bytes[take(Byte.BYTES)];
  }

  char readChar() {
    return (char) readShort();
  }

  short readShort() {
    return (short) Output.SHORTS.get(bytes, take(Short.BYTES));
  }

  public int readInt() {
    return (int) Output.INTS.get(bytes, take(Integer.BYTES));
  }

  public long readLong() {
    return (long) Output.LONGS.get(bytes, take(Long.BYTES));
  }

  float readFloat() {
    return Float.intBitsToFloat(readInt());
  }

  double readDouble() {
    return Double.longBitsToDouble(readLong());
  }
}
