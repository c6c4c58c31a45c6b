package io.mpirma.internal.window;

import io.mpirma.internal.ffi.Environment;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What one rank asks for and has to offer: the few words that ranks exchange before they allocate.
 *
 * @param element the element type's name, of at most 8 ASCII letters
 * @param length the length asked for
 * @param threads whether MPI runs at {@code MPI_THREAD_MULTIPLE}
 * @param host a hash of the host's name
 * @param freeMemory bytes of memory that the host has free
 * @param freeShared bytes free where MPI keeps shared windows; unlimited if it needs none there
 */
record Claim(
    String element, long length, boolean threads, long host, long freeMemory, long freeShared) {
  private static final int WORDS = 6;

  static Claim ofThisRank(String element, long length, boolean sharesHost) {
    return new Claim(
        element,
        length,
        Environment.hasThreads(),
        Environment.hostName().chars().asLongStream().reduce(0, (hash, c) -> hash * 1_000_003 + c),
        HostCapacity.freeMemory(),
        sharesHost ? HostCapacity.freeShared() : Long.MAX_VALUE);
  }

  long[] words() {
    long name = element.chars().asLongStream().reduce(0, (word, letter) -> word << 8 | letter);
    return new long[] {name, length, threads ? 1 : 0, host, freeMemory, freeShared};
  }

  static List<Claim> fromWords(long[] all) {
    return IntStream.range(0, all.length / WORDS)
        .mapToObj(rank -> Arrays.copyOfRange(all, rank * WORDS, (rank + 1) * WORDS))
        .map(
            words ->
                new Claim(name(words[0]), words[1], words[2] != 0, words[3], words[4], words[5]))
        .toList();
  }

  private static String name(long word) {
    return word == 0 ? "" : name(word >>> 8) + (char) (word & 0xff);
  }
}
