package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * What the process does last, after every Java shutdown hook. These are the C library's exit
 * handlers, which run newest first; one that ends the process cancels all older ones. That includes
 * MPI's own, which would tear its transports down under any thread that is in them.
 */
public final class ProcessExit {
  /** A launcher drops the output that it has not forwarded when a rank aborts. */
  private static final int FORWARDING_MICROS = 300_000;

  private ProcessExit() {}

  /** Ends with the status that was given to {@code exit}. */
  public static void keepStatus() {
    Downcall.invoke(Libc.link("on_exit", JAVA_INT, 2), Libc.symbol("_exit").address(), 0);
    atExit("fflush", 0);
  }

  public static void forceStatus(int status) {
    atExit("_exit", status);
    atExit("fflush", 0);
  }

  /**
   * Ends with {@code MPI_Abort} and this status. The C library gives each handler the status as its
   * second argument, and a second {@code exit} replaces that for the handlers that are left.
   */
  public static void abort(int status) {
    atExit("_exit", status);
    atExit(MpiLibrary.loaded().function("MPI_Abort"), Handles.WORLD);
    atExit("exit", status);
    atExit("usleep", FORWARDING_MICROS);
    atExit("fflush", 0);
  }

  /**
   * As {@link #abort} with status 1, in the words of the PMI-1 protocol. The line waits in a
   * stream's buffer until the exit flushes it.
   */
  public static void abortThroughPmi() {
    String socket = System.getenv("PMI_FD");
    if (socket == null || RankVariables.nameClosedSocket()) {
      abort(1);
    } else {
      Libc.leaveInBuffer(Integer.parseInt(socket), "cmd=abort exitcode=1\n");
      forceStatus(1);
      atExit("usleep", FORWARDING_MICROS);
    }
  }

  /** Prints a line on stderr. */
  public static void say(String line) {
    atExit("warnx", Arena.global().allocateFrom(line.replace("%", "%%")).address());
  }

  private static void atExit(String function, long argument) {
    atExit(Libc.symbol(function), argument);
  }

  private static void atExit(MemorySegment function, long argument) {
    Downcall.invoke(Libc.link("__cxa_atexit", JAVA_INT, 3), function.address(), argument, 0);
  }
}
