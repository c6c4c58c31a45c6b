package io.mpirma.internal.window;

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
 * @param device the file's device
 * @param inode the file's number on that device
 * @param offset where in the file it starts
 */
record SharedMapping(long start, long end, long device, long inode, long offset) {
  /**
   * The first writable one that is {@code wanted}, among those that start at or below {@code
   * lastStart}. The list is by address, and new mappings lie below old ones, so stopping early
   * keeps the cost the same however many windows are open.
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
    int dash = line.indexOf('-');
    return new SharedMapping(
        hex(line, 0, dash),
        hex(line, dash + 1, fields[0].length()),
        Long.parseLong(fields[3].replace(":", ""), 16),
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
