package io.mpirma.internal.codec;

import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * What stands behind a public codec.
 *
 * @param encoding its way of writing and reading
 * @param name its type, for messages
 * @param shape a hash of its types, components and constants, which is the same in every JVM
 */
public record Format(Encoding encoding, String name, long shape) {
  /** {@code description} has all that two ranks must agree on. */
  public static Format of(Encoding encoding, String name, String description) {
    long hash = description.chars().asLongStream().reduce(1, (sum, c) -> sum * 0x100000001b3L + c);
    return new Format(encoding, name, hash);
  }

  /** A message that says its shape. */
  public byte[] toMessage(@Nullable Object value) {
    Output out = new Output(128);
    out.write(shape);
    encoding.encode(out, value);
    return out.toArray();
  }

  public Object fromMessage(byte[] message) {
    Input in = new Input().of(message, message.length);
    if (message.length < Long.BYTES || in.readLong() != shape) {
      throw new IllegalArgumentException("a message was not sent with the codec of " + name);
    }
    Object value = encoding.decode(in);
    in.requireEnd();
    return value;
  }
}
