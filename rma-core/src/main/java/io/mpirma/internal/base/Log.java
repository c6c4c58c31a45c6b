package io.mpirma.internal.base;

/** The library's one logger. */
public final class Log {
  private Log() {}

  public static void warn(String message) {
    System.getLogger("io.mpirma").log(System.Logger.Level.WARNING, message);
  }

  public static void warn(String message, Throwable exception) {
    System.getLogger("io.mpirma").log(System.Logger.Level.WARNING, message, exception);
  }
}
