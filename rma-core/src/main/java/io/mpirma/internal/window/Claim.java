package io.mpirma.internal.window;

import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.window.HostCapacity.Room;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What one rank asks for and has to offer: the few words that ranks exchange before they allocate.
 *
 * @param length the length asked for
 * @param threads whether MPI runs at {@code MPI_THREAD_MULTIPLE}
 * @param host a hash of the host's name
 * @param freeMemory bytes of memory that the host has free
 * @param freeShared bytes free where MPI keeps shared windows; unlimited if it needs none there
 * @param groups the room in this rank's control groups
 */
record Claim(
    long length, boolean threads, long host, long freeMemory, long freeShared, List<Room> groups) {
  /** How many groups are sent, the fullest first. Slurm limits a job, its step and its task. */
  private static final int GROUPS = 4;

  private static final int FIRST_GROUP = 5;
  private static final int WORDS = FIRST_GROUP + 2 * GROUPS;

  static Claim ofThisRank(long length, boolean sharesHost) {
    return new Claim(
        length,
        Environment.hasThreads(),
        Environment.hostName().chars().asLongStream().reduce(0, (hash, c) -> hash * 1_000_003 + c),
        HostCapacity.freeMemory(),
        sharesHost ? HostCapacity.freeShared() : Long.MAX_VALUE,
        HostCapacity.controlGroups());
  }

  long[] words() {

    Stream<Room> fullest = groups.stream().sorted(Comparator.comparingLong(Room::free));
    return LongStream.concat(
            LongStream.of(length, threads ? 1 : 0, host, freeMemory, freeShared),
            Stream.concat(fullest, Collections.nCopies(GROUPS, Room.UNLIMITED).stream())
                .limit(GROUPS)
                .flatMapToLong(room -> LongStream.of(room.group(), room.free())))
        .toArray();
  }

  static List<Claim> fromWords(long[] all) {
    return IntStream.range(0, all.length / WORDS)
        .mapToObj(rank -> of(Arrays.copyOfRange(all, rank * WORDS, (rank + 1) * WORDS)))
        .toList();
  }

  private static Claim of(long[] words) {
    List<Room> groups = new ArrayList<>();
    for (int i = FIRST_GROUP; i < WORDS && words[i + 1] != Room.UNLIMITED.free(); i += 2) {
      groups.add(new Room(words[i], words[i + 1]));
    }
    return new Claim(words[0], words[1] != 0, words[2], words[3], words[4], groups);
  }
}
