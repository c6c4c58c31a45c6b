package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.ffi.Win;
import io.mpirma.internal.job.Group;
import java.lang.invoke.VarHandle;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntToLongFunction;

/**
 * Finds where the windows of this host's ranks are mapped into this process. MPI is asked first.
 * Open MPI maps them but does not tell, so each rank also publishes where its memory lies in a
 * shared file. Either answer counts only if it shows the random mark that the owner has written at
 * the end of its memory.
 */
final class PeerMemory {
  // The words that a rank publishes.
  private static final int BASE = 0;
  private static final int DEVICE = 1;
  private static final int INODE = 2;
  private static final int OFFSET = 3;
  private static final int MARK = 4;
  private static final int WORDS = 5;

  private static final long NO_FILE = -1;

  private final Win win;
  private final int self;
  private final IntToLongFunction bytes;
  private final long[] published;

  /** Often one mapping holds the whole host's memory. */
  private Optional<SharedMapping> lastFound;

  /** Within a collective. The last word of each rank's {@code bytes} must be spare. */
  PeerMemory(Group group, Win win, IntToLongFunction bytes) {
    long base = win.base();
    long own = bytes.applyAsLong(group.rank());
    long mark = ThreadLocalRandom.current().nextLong();
    ALL.set(JAVA_LONG_UNALIGNED, base + own - Long.BYTES, mark);
    VarHandle.fullFence(); // The mark is visible before it is published.
    Optional<SharedMapping> file =
        SharedMapping.at(base).filter(it -> it.holdsAddresses(base, own));
    this.win = win;
    this.self = group.rank();
    this.bytes = bytes;
    this.lastFound = file;
    long[] words = {base, NO_FILE, 0, 0, mark};
    if (file.isPresent()) {
      SharedMapping it = file.get();
      words = new long[] {base, it.device(), it.inode(), it.offset() + base - it.start(), mark};
    }
    this.published = group.agreement().gather(words);
  }

  /** The address of a rank's memory in that rank's own process. */
  long baseAtOwner(int rank) {
    return published[rank * WORDS + BASE];
  }

  /** The address in this process of the memory of a rank on this host, or 0. */
  long base(int rank) {
    if (rank == self) {
      return win.base();
    }
    long told = win.mappedBase(rank, bytes.applyAsLong(rank));
    if (told != 0 && confirms(told, rank)) {
      return told;
    } else if (published[rank * WORDS + DEVICE] == NO_FILE) {
      return 0;
    }
    lastFound =
        lastFound
            .filter(mapping -> shows(mapping, rank))
            .or(() -> SharedMapping.find(Long.MAX_VALUE, mapping -> shows(mapping, rank)));
    return lastFound.map(mapping -> addressIn(mapping, rank)).orElse(0L);
  }

  /** A wrong answer may be any address, so the mark is read only if it is mapped. */
  private boolean confirms(long told, int rank) {
    long mark = markAt(told, rank);
    lastFound =
        lastFound
            .filter(mapping -> mapping.holdsAddresses(mark, Long.BYTES))
            .or(() -> SharedMapping.at(mark).filter(it -> it.holdsAddresses(mark, Long.BYTES)));
    return lastFound.isPresent() && hasMark(told, rank);
  }

  private long markAt(long base, int rank) {
    return base + bytes.applyAsLong(rank) - Long.BYTES;
  }

  private boolean hasMark(long base, int rank) {
    return ALL.get(JAVA_LONG_UNALIGNED, markAt(base, rank)) == published[rank * WORDS + MARK];
  }

  private long addressIn(SharedMapping mapping, int rank) {
    return mapping.start() + published[rank * WORDS + OFFSET] - mapping.offset();
  }

  /** The mark is read only once the range is known to be mapped. */
  private boolean shows(SharedMapping mapping, int rank) {
    long address = addressIn(mapping, rank);
    long size = bytes.applyAsLong(rank);
    return mapping.device() == published[rank * WORDS + DEVICE]
        && mapping.inode() == published[rank * WORDS + INODE]
        && mapping.holdsAddresses(address, size)
        && hasMark(address, rank);
  }
}
