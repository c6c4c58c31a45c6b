package io.mpirma.ring;

import java.util.Arrays;
import java.util.Objects;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A message that {@link Ring#poll()} delivered. Two are equal if their contents are.
 *
 * @param origin the rank that sent it
 * @param sequence its number on its lane, from 1
 * @param data the payload, a copy that belongs to the caller
 */
@SuppressWarnings("ArrayRecordComponent") // The methods below go by the array's contents.
public record Message(int origin, long sequence, byte[] data) {
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Message that
        && origin == that.origin
        && sequence == that.sequence
        && Arrays.equals(data, that.data);
  }

  @Override
  public int hashCode() {
    return Objects.hash(origin, sequence, Arrays.hashCode(data));
  }

  @Override
  public String toString() {
    return "Message[origin=" + origin + ", sequence=" + sequence + ", " + data.length + " bytes]";
  }
}
