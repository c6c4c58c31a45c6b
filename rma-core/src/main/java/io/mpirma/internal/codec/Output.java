package io.mpirma.internal.codec;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Bytes that are being written, in an array that grows. One thread uses it. */
public final class Output {
  static final VarHandle SHORTS = view(short[].class);
  static final VarHandle INTS = view(int[].class);
  public static final VarHandle LONGS = view(long[].class);

  /** No array is much longer. */
  private static final int MOST_BYTES = Integer.MAX_VALUE - 64;

  public byte[] bytes;

  /** The bytes in use. */
  public int end;

  int depth;

  public Output(int capacity) {
    this.bytes = new byte[capacity];
  }

  private static VarHandle view(Class<?> array) {
    return MethodHandles.byteArrayViewVarHandle(array, ByteOrder.nativeOrder());
  }

  /** Empties it, and gives up an array that has grown beyond {@code capacity}. */
  public void clear(int capacity) {
    end = 0;
    if (bytes.length > capacity) {
      bytes = new byte[capacity];
    }
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, end);
  }

  /** Returns where to write so many more, in what may be a new array. */
  int append(long length) {
    int at = end;
    if (length > bytes.length - at) {
      grow(at + length);
    }
    end = at + (int) length;
    return at;
  }

  private void grow(long needed) {
    if (needed > MOST_BYTES) {
      throw new IllegalArgumentException("a value's bytes exceed the limit of 2 GiB");
    }
    bytes = Arrays.copyOf(bytes, Math.clamp(2L * bytes.length, (int) needed, MOST_BYTES));
  }

  /** Seven bits to a byte, so that a small number takes one. */
  void writeCount(int count) {
    for (; count >>> 7 != 0; count >>>= 7) {
      write((byte) (count | 0x80));
    }
    write((byte) count);
  }

  void write(boolean value) {
    write((byte) (value ? 1 : 0));
  }

  void write(byte value) {
    int at = append(Byte.BYTES);
    bytes[at] = value;
  }

  void write(char value) {
    write((short) value);
  }

  void write(short value) {
    int at = append(Short.BYTES);
    SHORTS.set(bytes, at, value);
  }

  public void write(int value) {
    int at = append(Integer.BYTES);
    INTS.set(bytes, at, value);
  }

  public void write(long value) {
    int at = append(Long.BYTES);
    LONGS.set(bytes, at, value);
  }

  void write(float value) {
    write(Float.floatToRawIntBits(value));
  }

  void write(double value) {
    write(Double.doubleToRawLongBits(value));
  }
}
