package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A barrier among the exits of one host's ranks that needs no MPI. Each holds both ends of a pipe,
 * closes the one for writing, and reads until all have.
 *
 * @param reader a {@code FILE *}; 0 if this process cannot reach the pipe
 * @param writer likewise
 */
public record HostPipe(long reader, long writer) {
  public static final HostPipe NONE = new HostPipe(0, 0);

  private static final int O_CLOEXEC = 0x80000;

  /** Collective and blocking. */
  public static HostPipe open(long comm) {
    long host = Comms.splitByHost(comm);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment ends = arena.allocateFrom(JAVA_INT, -1, -1);
      Downcall.invoke(Libc.link("pipe2", JAVA_INT, 2), ends.address(), O_CLOEXEC);
      long process = ProcessHandle.current().pid();
      int end = ends.get(JAVA_INT, 0);
      long[] first = Comms.allGather(host, process, end, identity(path(process, end)));
      String path = path(first[0], first[1]);
      // In another container that number is another process.
      HostPipe pipe =
          first[2] != 0 && identity(path) == first[2]
              ? new HostPipe(Libc.openStream(path, "r"), Libc.openStream(path, "w"))
              : NONE;
      Comms.barrier(host);
      ends.elements(JAVA_INT).forEach(it -> Libc.close(it.get(JAVA_INT, 0)));
      return pipe;
    } finally {
      Comms.free(host);
    }
  }

  private static String path(long process, long descriptor) {
    return "/proc/" + process + "/fd/" + descriptor;
  }

  private static long identity(String path) {
    try {
      return Files.readSymbolicLink(Path.of(path)).toString().hashCode();
    } catch (IOException _) {
      return 0;
    }
  }

  public void awaitIn(ProcessExit exit) {
    if (reader != 0 && writer != 0) {
      exit.then("fclose", writer).then("fgetc", reader);
    }
  }
}
