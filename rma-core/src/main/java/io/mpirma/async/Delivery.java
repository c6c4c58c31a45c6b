package io.mpirma.async;

import java.util.Arrays;
import java.util.Objects;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A message received into an array of its own size. Two are equal if their contents are.
 *
 * @param source the rank that sent it
 * @param tag its tag
 * @param data its bytes, which belong to the caller
 */
@SuppressWarnings("ArrayRecordComponent") // The methods below go by the array's contents.
public record Delivery(int source, int tag, byte[] data) {
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Delivery that
        && source == that.source
        && tag == that.tag
        && Arrays.equals(data, that.data);
  }

  @Override
  public int hashCode() {
    return Objects.hash(source, tag, Arrays.hashCode(data));
  }

  @Override
  public String toString() {
    return "Delivery[source=" + source + ", tag=" + tag + ", " + data.length + " bytes]";
  }
}
