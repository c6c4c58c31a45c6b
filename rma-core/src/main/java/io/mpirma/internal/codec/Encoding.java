package io.mpirma.internal.codec;

import java.util.function.BiConsumer;
import java.util.function.Function;
import org.checkerframework.checker.nullness.qual.Nullable;

/** How the values of one type, other than null, become bytes and come back. */
public abstract class Encoding {
  public static final int MOST_DEPTH = 500;

  Encoding() {}

  abstract void write(Output out, Object value);

  abstract Object read(Input in);

  /** Appends a whole value, or nothing if it throws. */
  public final void encode(Output out, @Nullable Object value) {
    if (value == null) {
      throw new NullPointerException("a codec's value is null; only its parts may be");
    }
    int start = out.end;
    try {
      out.depth = 0;
      write(out, value);
      start = out.end;
    } finally {
      out.end = start;
    }
  }

  public final Object decode(Input in) {
    return read(in);
  }

  /** A component or an element. All nesting passes through here. */
  final void writePart(Output out, @Nullable Object value) {
    out.write(value != null);
    if (value != null) {
      if (++out.depth > MOST_DEPTH) {
        throw new IllegalArgumentException(
            "a value is nested deeper than the limit of %s, or contains itself"
                .formatted(MOST_DEPTH));
      }
      write(out, value);
      out.depth--;
    }
  }

  final @Nullable Object readPart(Input in) {
    if (!in.readBoolean()) {
      return null;
    } else if (++in.depth > MOST_DEPTH) {
      throw Input.damaged();
    }
    Object value = read(in);
    in.depth--;
    return value;
  }

  static Encoding of(BiConsumer<Output, Object> writer, Function<Input, Object> reader) {
    return new Encoding() {
      @Override
      void write(Output out, Object value) {
        writer.accept(out, value);
      }

      @Override
      Object read(Input in) {
        return reader.apply(in);
      }
    };
  }
}
