package io.mpirma.internal.base;

/** The library's one logger. */
public final class Log {
  private Log() {}

  public static void warn(String message) {
    System.getLogger("io.mpirma").log(System.Logger.Level.WARNING, message);
  }

  /** For the end of a job, when the logger's own shutdown hook may have silenced it. */
  public static void say(String message) {
    System.err.println("mpi-rma: " + message);
  }
}
