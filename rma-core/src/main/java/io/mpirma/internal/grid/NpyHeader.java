package io.mpirma.internal.grid;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The start of a file in NumPy's {@code .npy} format.
 *
 * @param type such as {@code f8}
 * @param order of the bytes of each cell
 * @param fortran whether the first axis is the fastest
 * @param shape the length of each axis
 * @param bytes the offset of the first cell
 */
public record NpyHeader(
    String type, ByteOrder order, boolean fortran, List<Long> shape, long bytes) {
  private static final String MAGIC = "\223NUMPY";
  private static final int ALIGNMENT = 64;
  private static final int LONGEST = 1 << 20;

  /** Of a file that is to be written. */
  public static NpyHeader of(NpyType type, long[] shape) {
    List<Long> lengths = LongStream.of(shape).boxed().toList();
    String name = type.toString();
    return new NpyHeader(
        name, ByteOrder.LITTLE_ENDIAN, false, lengths, encode(type, shape).remaining());
  }

  /** Version 1, as NumPy writes it. */
  static ByteBuffer encode(NpyType type, long[] shape) {
    String text =
        "{'descr': '%s%s', 'fortran_order': False, 'shape': (%s%s), }"
            .formatted(
                type.bytes == 1 ? "|" : "<",
                type,
                LongStream.of(shape).mapToObj(Long::toString).collect(Collectors.joining(", ")),
                shape.length == 1 ? "," : "");
    int before = MAGIC.length() + 4;
    String padded = text + " ".repeat(Math.floorMod(-before - text.length() - 1, ALIGNMENT)) + "\n";
    return ByteBuffer.allocate(before + padded.length())
        .order(ByteOrder.LITTLE_ENDIAN)
        .put((MAGIC + "\1\0").getBytes(StandardCharsets.ISO_8859_1))
        .putShort((short) padded.length())
        .put(padded.getBytes(StandardCharsets.ISO_8859_1))
        .flip();
  }

  boolean isComplex() {
    return type.startsWith("c");
  }

  /** A complex number takes a last axis of 2. */
  public long[] gridShape() {
    return LongStream.concat(
            shape.stream().mapToLong(Long::longValue),
            isComplex() ? LongStream.of(2) : LongStream.empty())
        .toArray();
  }

  /** The axes of {@link #gridShape}. A complex number's parts are neighbours in either order. */
  int[] slowestAxisFirst() {
    return IntStream.range(0, gridShape().length)
        .map(axis -> fortran && axis < shape.size() ? shape.size() - 1 - axis : axis)
        .toArray();
  }

  public static NpyHeader read(UninterruptibleFile file) throws IOException {
    ByteBuffer start = read(file, 0, (int) Math.min(file.size(), MAGIC.length() + 6));
    String magic = StandardCharsets.ISO_8859_1.decode(start.duplicate()).toString();
    if (!magic.startsWith(MAGIC) && !MAGIC.startsWith(magic)) {
      throw new IOException("it is not a .npy file; a .npz must be unzipped first");
    } else if (start.remaining() < MAGIC.length() + 6) {
      throw new IOException("it is cut short");
    }
    int version = start.get(MAGIC.length());
    int before = MAGIC.length() + (version == 1 ? 4 : 6);
    int length =
        version == 1 ? start.getChar(MAGIC.length() + 2) : start.getInt(MAGIC.length() + 2);
    if (version < 1 || version > 3 || length < 0 || length > LONGEST) {
      throw new IOException("its header is damaged, or not of version 1 to 3 of the format");
    }
    String text = new String(read(file, before, length).array(), StandardCharsets.UTF_8);
    String type = field(text, "descr", "['\"]([<>|=]?[^'\"]+)['\"]");
    return new NpyHeader(
        type.replaceFirst("^[<>|=]", ""),
        type.startsWith(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN,
        field(text, "fortran_order", "(True|False)").equals("True"),
        Pattern.compile("\\d+")
            .matcher(field(text, "shape", "\\(((?:\\s*\\d{1,18}L?\\s*(?:,|(?=\\)))){0,64})\\s*\\)"))
            .results()
            .map(it -> Long.valueOf(it.group()))
            .toList(),
        (long) before + length);
  }

  private static String field(String text, String key, String value) throws IOException {
    Matcher found = Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*" + value).matcher(text);
    if (!found.find()) {
      throw new IOException(
          "its header has no plain '"
              + key
              + "': "
              + text.substring(0, Math.min(text.length(), 200)).strip());
    }
    return String.valueOf(found.group(1));
  }

  private static ByteBuffer read(UninterruptibleFile file, long position, int bytes)
      throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    file.read(position, buffer);
    return buffer.flip();
  }
}
