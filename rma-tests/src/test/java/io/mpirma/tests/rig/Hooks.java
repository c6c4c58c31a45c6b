package io.mpirma.tests.rig;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** Shutdown hooks that take their time. */
public final class Hooks {
  private Hooks() {}

  public static void printAfter(long millis, String line) {
    Callable<Boolean> hook =
        () -> {
          Thread.sleep(millis);
          System.out.println(line);
          return true;
        };
    Runtime.getRuntime().addShutdownHook(new Thread(new FutureTask<>(hook)));
  }
}
