package io.mpirma.internal.channel;

import io.mpirma.internal.ffi.Libc;
import io.mpirma.internal.ffi.Mappings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A part of the one file in memory that a process makes for sharing. The others of its host open
 * that through its {@code /proc} folder. Unlike a window it takes no context id, and unlike a file
 * in {@code /dev/shm} it needs no room there and cannot be left behind.
 *
 * @param process its maker
 * @param descriptor the file's number there; negative if it could not be made
 * @param mark a random part of the file's name, since another container has another process of that
 *     number
 * @param offset where it starts in the file
 */
public record SharedBlock(long process, long descriptor, long mark, long offset) {
  public static final int WORDS = 4;
  public static final SharedBlock NONE = new SharedBlock(0, -1, 0, 0);

  /** A whole number of pages on any machine. */
  private static final long ALIGNMENT = 64 * 1024;

  private static final long MARK = ThreadLocalRandom.current().nextLong();
  private static final int FILE = Libc.createMemoryFile(name(MARK));

  /** The file is sparse, so no offset is used twice. */
  private static long end;

  /** Of zeros, which take memory only once they are touched. */
  public static synchronized SharedBlock allocate(long bytes) {
    long start = end;
    long next = start + ((bytes + ALIGNMENT - 1) & -ALIGNMENT);
    if (FILE < 0 || !Mappings.resize(FILE, next)) {
      return NONE;
    }
    end = next;
    return new SharedBlock(ProcessHandle.current().pid(), FILE, MARK, start);
  }

  public static SharedBlock of(long[] words, int at) {
    return new SharedBlock(words[at], words[at + 1], words[at + 2], words[at + 3]);
  }

  public long[] words() {
    return new long[] {process, descriptor, mark, offset};
  }

  public boolean isReachable() {
    try {
      return Files.readSymbolicLink(Path.of(path())).toString().contains(name(mark))
          && Files.isWritable(Path.of(path()));
    } catch (IOException _) {
      return false;
    }
  }

  /** Returns its address, or 0 if this process cannot reach it. */
  public long map(long bytes) {
    return isReachable() ? Mappings.map(path(), offset, bytes) : 0;
  }

  private String path() {
    return "/proc/" + process + "/fd/" + descriptor;
  }

  private static String name(long mark) {
    return "mpi-rma-" + Long.toHexString(mark);
  }
}
