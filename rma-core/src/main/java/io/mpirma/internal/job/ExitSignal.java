package io.mpirma.internal.job;

import io.mpirma.internal.progress.StopSignal;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Tells a shutdown that a signal began. The JDK handles one on a thread named after it, which stays
 * in that handler while the hooks run.
 */
final class ExitSignal {
  private ExitSignal() {}

  /** Of several signals, it is any. */
  static Optional<StopSignal> received() {
    return Thread.getAllStackTraces().entrySet().stream()
        .filter(thread -> isInHandler(thread.getValue()))
        .flatMap(
            thread ->
                Stream.of(StopSignal.values())
                    .filter(signal -> thread.getKey().getName().startsWith(signal.name())))
        .findFirst();
  }

  /** The JDK's own handler: one that the program installs calls {@code System.exit}, or nothing. */
  static boolean isInHandler(StackTraceElement[] stack) {
    return Stream.of(stack).anyMatch(it -> it.getClassName().startsWith("java.lang.Terminator"));
  }
}
