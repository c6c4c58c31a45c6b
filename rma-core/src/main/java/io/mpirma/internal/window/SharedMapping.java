package io.mpirma.internal.window;

import io.mpirma.internal.ffi.Libc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A part of a file that this process shares with others, as {@code /proc/self/maps} lists it.
 * System V segments count as files.
 *
 * @param start its first address
 * @param end the address past it
 * @param device the file's device: its minor number above its major one
 * @param inode the file's number on that device
 * @param offset where in the file it starts
 */
record SharedMapping(long start, long end, long device, long inode, long offset) {
  /** The writable one that holds an address. Where the kernel can, it looks that one up. */
  static Optional<SharedMapping> at(long address) {
    long[] found = Libc.querySharedMapping(address);
    return found.length > 0
        ? Optional.of(new SharedMapping(found[0], found[1], found[2], found[3], found[4]))
        : find(address, mapping -> mapping.holdsAddresses(address, 1));
  }

  /**
   * The first writable one that is {@code wanted}, among those that start at or below {@code
   * lastStart}. The list is by address, and new mappings mostly lie below old ones, so the search
   * ends early however many windows are open.
   */
  static Optional<SharedMapping> find(long lastStart, Predicate<SharedMapping> wanted) {
    try (Stream<String> lines =
        Files.lines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1)) {
      return lines
          .takeWhile(line -> Long.compareUnsigned(hex(line, 0, line.indexOf('-')), lastStart) <= 0)
          .filter(line -> line.startsWith(" rw-s ", line.indexOf(' ')))
          .map(SharedMapping::parse)
          .filter(wanted)
          .findFirst();
    } catch (IOException | UncheckedIOException _) {
      return Optional.empty();
    }
  }

  /** From {@code start-end permissions offset major:minor inode path}. */
  private static SharedMapping parse(String line) {
    String[] fields = line.split(" ", 6);
    int colon = fields[3].indexOf(':');
    int dash = line.indexOf('-');
    return new SharedMapping(
        hex(line, 0, dash),
        hex(line, dash + 1, fields[0].length()),
        hex(fields[3], colon + 1, fields[3].length()) << Integer.SIZE | hex(fields[3], 0, colon),
        Long.parseUnsignedLong(fields[4]),
        Long.parseUnsignedLong(fields[2], 16));
  }

  private static long hex(String text, int from, int to) {
    return Long.parseUnsignedLong(text, from, to, 16);
  }

  boolean holdsAddresses(long address, long bytes) {
    return address >= start && bytes <= end - address;
  }
}
