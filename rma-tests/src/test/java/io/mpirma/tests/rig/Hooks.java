package io.mpirma.tests.rig;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** A rank's shutdown hooks. */
public final class Hooks {
  private Hooks() {}

  public static void add(Runnable hook) {
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
  }

  public static void printAfter(long millis, String line) {
    Callable<Boolean> hook =
        () -> {
          Thread.sleep(millis);
          System.out.println(line);
          return true;
        };
    add(new FutureTask<>(hook));
  }
}
