package io.mpirma.internal.codec;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_CHAR;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Array;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.ConcurrentModificationException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The encodings of strings, arrays and collections. */
public final class Encodings {
  static final Encoding STRING = Encoding.of(Encodings::writeString, Encodings::readString);

  private Encodings() {}

  /** A byte to a char where all fit one, and else two. UTF-8 would lose lone surrogates. */
  private static void writeString(Output out, Object value) {
    String text = (String) value;
    int length = text.length();
    out.writeCount(length);
    int at = out.append(1L + length);
    byte[] bytes = out.bytes;
    int all = 0;
    for (int i = 0; i < length; i++) {
      char letter = text.charAt(i);
      all |= letter;
      bytes[at + 1 + i] = (byte) letter;
    }
    bytes[at] = (byte) (all > 0xff ? 1 : 0);
    if (all > 0xff) {
      out.end = at + 1;
      for (int i = 0; i < length; i++) {
        out.write(text.charAt(i));
      }
    }
  }

  private static Object readString(Input in) {
    int length = in.readLength();
    if (!in.readBoolean()) {
      return new String(in.bytes, in.take(length), length, StandardCharsets.ISO_8859_1);
    }
    char[] letters = new char[length];
    for (int i = 0; i < length; i++) {
      letters[i] = in.readChar();
    }
    return new String(letters);
  }

  @SuppressWarnings("EnumOrdinal") // The constants' order is part of the shape.
  static Encoding constants(Object[] constants) {
    return Encoding.of(
        (out, value) -> out.writeCount(((Enum<?>) value).ordinal()),
        in -> constants[in.readCount(constants.length)]);
  }

  /** A value is of the first of the types that it is an instance of. */
  static Encoding oneOf(Class<?>[] types, List<Encoding> encodings) {
    return Encoding.of(
        (out, value) -> {
          int which = 0;
          while (which < types.length - 1 && !types[which].isInstance(value)) {
            which++;
          }
          out.writeCount(which);
          encodings.get(which).write(out, value);
        },
        in -> encodings.get(in.readCount(types.length)).read(in));
  }

  static Encoding primitives(Class<?> type) {
    if (type == boolean.class) {
      return Encoding.of(Encodings::writeBooleans, Encodings::readBooleans);
    }
    ValueLayout layout =
        Stream.<ValueLayout>of(
                JAVA_BYTE, JAVA_CHAR, JAVA_SHORT, JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE)
            .filter(it -> it.carrier() == type)
            .findFirst()
            .orElseThrow()
            .withByteAlignment(1);
    return Encoding.of(
        (out, array) -> {
          int length = Array.getLength(array);
          out.writeCount(length);
          int at = out.append(length * layout.byteSize());
          MemorySegment.copy(array, 0, MemorySegment.ofArray(out.bytes), layout, at, length);
        },
        in -> {
          int length = in.readLength();
          int at = in.take(length * layout.byteSize());
          Object array = Array.newInstance(type, length);
          MemorySegment.copy(MemorySegment.ofArray(in.bytes), layout, at, array, 0, length);
          return array;
        });
  }

  private static void writeBooleans(Output out, Object array) {
    out.writeCount(((boolean[]) array).length);
    for (boolean value : (boolean[]) array) {
      out.write(value);
    }
  }

  private static Object readBooleans(Input in) {
    boolean[] values = new boolean[in.readLength()];
    for (int i = 0; i < values.length; i++) {
      values[i] = in.readBoolean();
    }
    return values;
  }

  static Encoding array(Class<?> type, Encoding element) {
    Encoding list = list(element);
    @Nullable Object[] none = (@Nullable Object[]) Array.newInstance(type, 0);
    return Encoding.of(
        (out, array) -> list.write(out, Arrays.asList((Object[]) array)),
        in -> ((List<?>) list.read(in)).toArray(none));
  }

  public static Encoding list(Encoding element) {
    return collection(element, ArrayList::new);
  }

  /** A collection grows as its elements are read, so that nested lengths cannot multiply. */
  static Encoding collection(Encoding element, Supplier<Collection<@Nullable Object>> empty) {
    return Encoding.of(
        (out, value) -> {
          int left = ((Collection<?>) value).size();
          out.writeCount(left);
          for (Object each : (Collection<?>) value) {
            element.writePart(out, each);
            left--;
          }
          requireUnchanged(left);
        },
        in -> {
          Collection<@Nullable Object> all = empty.get();
          for (int left = in.readLength(); left > 0; left--) {
            all.add(element.readPart(in));
          }
          return all;
        });
  }

  public static Encoding map(Encoding key, Encoding value) {
    return Encoding.of(
        (out, map) -> {
          int left = ((Map<?, ?>) map).size();
          out.writeCount(left);
          for (Map.Entry<?, ?> entry : ((Map<?, ?>) map).entrySet()) {
            key.writePart(out, entry.getKey());
            value.writePart(out, entry.getValue());
            left--;
          }
          requireUnchanged(left);
        },
        in -> {
          Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
          for (int left = in.readLength(); left > 0; left--) {
            map.put(key.readPart(in), value.readPart(in));
          }
          return map;
        });
  }

  private static void requireUnchanged(int left) {
    if (left != 0) {
      throw new ConcurrentModificationException("a collection changed while it was encoded");
    }
  }

  static Encoding optional(Encoding content) {
    return Encoding.of(
        (out, value) ->
            content.writePart(
                out, ((Optional<?>) value).isEmpty() ? null : ((Optional<?>) value).get()),
        in -> Optional.ofNullable(content.readPart(in)));
  }

  /** Another library's format. */
  public static Encoding bytes(Function<Object, byte[]> encoder, Function<byte[], Object> decoder) {
    Encoding array = primitives(byte.class);
    return Encoding.of(
        (out, value) ->
            array.write(out, Objects.requireNonNull(encoder.apply(value), "the encoder gave null")),
        in ->
            Objects.requireNonNull(
                decoder.apply((byte[]) array.read(in)), "the decoder gave null"));
  }
}
