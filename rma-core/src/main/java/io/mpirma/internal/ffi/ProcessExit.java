package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;

/**
 * What the process does last, after every Java shutdown hook. These are the C library's exit
 * handlers, which run newest first; one that ends the process cancels all older ones. That includes
 * MPI's own, which would tear its transports down under any thread that is in them.
 */
public final class ProcessExit {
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

  /** Prints a line on stderr. */
  public static void say(String line) {
    atExit("warnx", Arena.global().allocateFrom(line.replace("%", "%%")).address());
  }

  private static void atExit(String function, long argument) {
    Downcall.invoke(
        Libc.link("__cxa_atexit", JAVA_INT, 3), Libc.symbol(function).address(), argument, 0);
  }
}
