package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A file in memory that the processes of a host open through its maker's {@code /proc} folder.
 * Unlike a window it takes no context id, and unlike a file in {@code /dev/shm} it needs no room
 * there and cannot be left behind.
 *
 * @param process its maker
 * @param descriptor its number there; negative if it could not be made
 * @param mark a random part of its name, since another container has another process of that number
 */
record MemoryFile(long process, long descriptor, long mark) {
  static final MemoryFile NONE = new MemoryFile(0, -1, 0);

  static MemoryFile create() {
    long mark = ThreadLocalRandom.current().nextLong();
    return new MemoryFile(ProcessHandle.current().pid(), Libc.createMemoryFile(name(mark)), mark);
  }

  private static String name(long mark) {
    return "mpi-rma-" + Long.toHexString(mark);
  }

  /** Returns its address, or 0 if this process cannot reach it. */
  long map(long bytes, Arena arena) {
    Path path = Path.of("/proc/" + process + "/fd/" + descriptor);
    try {
      if (!Files.readSymbolicLink(path).toString().contains(name(mark))) {
        return 0;
      }
    } catch (IOException _) {
      return 0;
    }
    // An interrupt would close the channel, and collectives ignore interrupts.
    boolean interrupted = Thread.interrupted();
    try (FileChannel file =
        FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena).address();
    } catch (IOException _) {
      return 0;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** By its maker, once all have mapped it. */
  void close() {
    if (descriptor >= 0) {
      Libc.close(descriptor);
    }
  }
}
