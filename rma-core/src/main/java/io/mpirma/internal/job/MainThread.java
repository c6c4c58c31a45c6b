package io.mpirma.internal.job;

import io.mpirma.RankFailedException;
import io.mpirma.internal.ffi.Environment;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The thread that started MPI. If it dies of an exception, the rank has failed. */
final class MainThread {
  final Thread thread;

  private final Runnable onDeath;
  private Thread.@Nullable UncaughtExceptionHandler own;
  private volatile @Nullable Throwable death;

  /** On the thread that first uses this library. */
  MainThread(Runnable onDeath) {
    this.onDeath = onDeath;
    this.thread =
        Environment.wasStartedByThisThread()
            ? Thread.currentThread()
            : List.<Thread>copyOf(Thread.getAllStackTraces().keySet()).stream()
                .filter(it -> it.getName().equals("main"))
                .findFirst()
                .orElse(Thread.currentThread());
  }

  /** Puts a handler in front of the thread's, again if the program has replaced it. */
  synchronized void watch() {
    Thread.UncaughtExceptionHandler programs = thread.getUncaughtExceptionHandler();
    if (programs != null && !programs.equals(own)) {
      own =
          (dying, exception) -> {
            try {
              onDeath.run();
            } finally {
              // First, since the program's handler may choose a status of its own.
              programs.uncaughtException(dying, exception);
              death = exception;
            }
          };
      thread.setUncaughtExceptionHandler(own);
    }
  }

  boolean hasDied() {
    return death != null;
  }

  /** Whether it has died, and not just of being told of a failure. */
  boolean hasDiedOfItsOwn() {
    return hasDied()
        && Stream.<@Nullable Throwable>iterate(
                death, Objects::nonNull, it -> it == null ? null : it.getCause())
            .limit(100)
            .noneMatch(RankFailedException.class::isInstance);
  }
}
