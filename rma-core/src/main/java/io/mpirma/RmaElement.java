package io.mpirma;

/**
 * The type of a window's elements. An unsigned type is carried by the signed Java type of its size,
 * but is a different element type: ranks that mix the two are refused.
 *
 * @param <T> the primitive array type that carries the elements
 */
public sealed interface RmaElement<T> {
  // No default method may be added: loading a leaf would then load this interface first, and leave
  // these constants null.

  /** Signed 8-bit integers. */
  OfByte INT8 = OfByte.INT8;

  /** Unsigned 8-bit integers. */
  OfByte UINT8 = OfByte.UINT8;

  /** Signed 16-bit integers. */
  OfShort INT16 = OfShort.INT16;

  /** Unsigned 16-bit integers. */
  OfShort UINT16 = OfShort.UINT16;

  /** Signed 32-bit integers. */
  OfInt INT32 = OfInt.INT32;

  /** Unsigned 32-bit integers. */
  OfInt UINT32 = OfInt.UINT32;

  /** Signed 64-bit integers. */
  OfLong INT64 = OfLong.INT64;

  /** Unsigned 64-bit integers. */
  OfLong UINT64 = OfLong.UINT64;

  /** Signed pointer-sized integers: 64 bits. */
  OfLong ISIZE = OfLong.ISIZE;

  /** Unsigned pointer-sized integers: 64 bits. */
  OfLong USIZE = OfLong.USIZE;

  /** 32-bit IEEE 754 numbers. */
  OfFloat FLOAT32 = OfFloat.FLOAT32;

  /** 64-bit IEEE 754 numbers. */
  OfDouble FLOAT64 = OfDouble.FLOAT64;

  /** {@return the name of this type's constant} */
  String name();

  /** {@return the size of one element in bytes} */
  int byteSize();

  /**
   * Makes a carrier array, which code generic in {@code T} cannot do by itself.
   *
   * @param length the number of elements
   * @return an array of zeros
   */
  T newArray(int length);

  /** The types carried by {@code byte}. */
  enum OfByte implements RmaElement<byte[]> {
    /** See {@link RmaElement#INT8}. */
    INT8,
    /** See {@link RmaElement#UINT8}. */
    UINT8;

    @Override
    public int byteSize() {
      return Byte.BYTES;
    }

    @Override
    public byte[] newArray(int length) {
      return new byte[length];
    }
  }

  /** The types carried by {@code short}. */
  enum OfShort implements RmaElement<short[]> {
    /** See {@link RmaElement#INT16}. */
    INT16,
    /** See {@link RmaElement#UINT16}. */
    UINT16;

    @Override
    public int byteSize() {
      return Short.BYTES;
    }

    @Override
    public short[] newArray(int length) {
      return new short[length];
    }
  }

  /** The types carried by {@code int}. */
  enum OfInt implements RmaElement<int[]> {
    /** See {@link RmaElement#INT32}. */
    INT32,
    /** See {@link RmaElement#UINT32}. */
    UINT32;

    @Override
    public int byteSize() {
      return Integer.BYTES;
    }

    @Override
    public int[] newArray(int length) {
      return new int[length];
    }
  }

  /** The types carried by {@code long}. */
  enum OfLong implements RmaElement<long[]> {
    /** See {@link RmaElement#INT64}. */
    INT64,
    /** See {@link RmaElement#UINT64}. */
    UINT64,
    /** See {@link RmaElement#ISIZE}. */
    ISIZE,
    /** See {@link RmaElement#USIZE}. */
    USIZE;

    @Override
    public int byteSize() {
      return Long.BYTES;
    }

    @Override
    public long[] newArray(int length) {
      return new long[length];
    }
  }

  /** The types carried by {@code float}. */
  enum OfFloat implements RmaElement<float[]> {
    /** See {@link RmaElement#FLOAT32}. */
    FLOAT32;

    @Override
    public int byteSize() {
      return Float.BYTES;
    }

    @Override
    public float[] newArray(int length) {
      return new float[length];
    }
  }

  /** The types carried by {@code double}. */
  enum OfDouble implements RmaElement<double[]> {
    /** See {@link RmaElement#FLOAT64}. */
    FLOAT64;

    @Override
    public int byteSize() {
      return Double.BYTES;
    }

    @Override
    public double[] newArray(int length) {
      return new double[length];
    }
  }
}
