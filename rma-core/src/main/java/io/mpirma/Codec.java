package io.mpirma;

import io.mpirma.internal.codec.Encoding;
import io.mpirma.internal.codec.Encodings;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.codec.FormatBuilder;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * How the values of one type travel in collectives, messages and mailboxes. Make it once; any
 * number of threads may use it.
 *
 * <p>A value comes back equal, to the bit and to the {@code char}, through its canonical
 * constructor. A list, set or map comes back in its order, and can be changed. Components and
 * elements may be null, but not the value itself. Its bytes must be fewer than 2 GiB, and it may be
 * nested 500 deep; past either there is an {@link IllegalArgumentException}.
 *
 * <p>No code travels, and no class is loaded by a name that a peer sent. The bytes are not a stored
 * format.
 *
 * @param <T> the type of the values
 */
@SuppressWarnings("UnusedTypeParameter") // It types the calls that take a codec.
public final class Codec<T extends @NonNull Object> {
  final Format format;

  private Codec(Format format) {
    this.format = format;
  }

  /**
   * Makes the codec of a primitive or its box, {@code String}, an enum, an array, a record, or a
   * sealed interface of these, which may be recursive. A component may also be a {@code List},
   * {@code Set}, {@code Map} or {@code Optional}.
   *
   * @param <T> the type of the values
   * @param type that type
   * @return the codec
   * @throws IllegalArgumentException with the path to it, if it holds any other type
   */
  public static <T extends @NonNull Object> Codec<T> of(Class<T> type) {
    return of(type, MethodHandles.lookup());
  }

  /**
   * As {@link #of(Class)}, for the records of a module that does not open them.
   *
   * @param <T> the type of the values
   * @param type that type
   * @param lookup what {@link MethodHandles#lookup()} gives in that module
   * @return the codec
   */
  public static <T extends @NonNull Object> Codec<T> of(
      Class<T> type, MethodHandles.Lookup lookup) {
    return new Codec<>(FormatBuilder.build(type, Objects.requireNonNull(lookup, "lookup")));
  }

  /**
   * {@return the codec of lists}
   *
   * @param <E> the type of their elements
   * @param elements the codec of those
   */
  public static <E extends @NonNull Object> Codec<List<E>> listOf(Codec<E> elements) {
    Format of = elements.format;
    return new Codec<>(
        Format.of(Encodings.list(of.encoding()), "List<" + of.name() + ">", "list " + of.shape()));
  }

  /**
   * {@return the codec of maps}
   *
   * @param <K> the type of their keys
   * @param <V> the type of their values
   * @param keys the codec of the keys
   * @param values the codec of the values
   */
  public static <K extends @NonNull Object, V extends @NonNull Object> Codec<Map<K, V>> mapOf(
      Codec<K> keys, Codec<V> values) {
    Format key = keys.format;
    Format value = values.format;
    return new Codec<>(
        Format.of(
            Encodings.map(key.encoding(), value.encoding()),
            "Map<" + key.name() + ", " + value.name() + ">",
            "map " + key.shape() + " " + value.shape()));
  }

  /**
   * Makes a codec from another library's format. Ranks cannot tell two of these apart.
   *
   * @param <T> the type of the values
   * @param encoder gives a value's bytes
   * @param decoder makes a value from them
   * @return the codec
   */
  @SuppressWarnings("unchecked") // Only values of that type are given to it.
  public static <T extends @NonNull Object> Codec<T> ofBytes(
      Function<? super T, byte[]> encoder, Function<byte[], ? extends T> decoder) {
    Objects.requireNonNull(encoder, "encoder");
    Encoding bytes = Encodings.bytes(value -> encoder.apply((T) value), decoder::apply);
    return new Codec<>(Format.of(bytes, "bytes", "bytes"));
  }

  /** {@return the type, in no fixed format} */
  @Override
  public String toString() {
    return "Codec[" + format.name() + "]";
  }
}
