package io.mpirma.internal.job;

import java.util.Optional;
import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A call of {@code System.exit}. A shutdown hook cannot see its status, but {@link Runtime#exit}
 * logs it to the logger {@code java.lang.Runtime}. So does a signal, which is no such call.
 *
 * @param status what the program asked for
 * @param place the caller
 */
record ExitCall(int status, String place) {
  private static volatile @Nullable ExitCall first;

  /** Empty too if the program has sent the JDK's logs elsewhere. */
  static Optional<ExitCall> made() {
    return Optional.ofNullable(first);
  }

  /** A call by which the program chose a failing status. */
  static Optional<ExitCall> failing() {
    return made().filter(it -> it.status != 0);
  }

  /** Exits for a program that cannot get to its end. The status is then no choice of its own. */
  static void makeOnItsBehalf() {
    first = new ExitCall(0, "the library");
    // From a thread of its own, since the exit does not return.
    Thread.ofPlatform().name("mpi-rma-exit").start(() -> System.exit(1));
  }

  /** Again from time to time, since the program may configure its loggers anew. */
  static void listen() {
    if (ModuleLayer.boot().findModule("java.logging").isPresent()) {
      Listener.install();
    }
  }

  /** Apart, since a run-time image need not have the module. */
  private static final class Listener {
    /** Kept, as the JDK forgets the settings of a logger that nobody holds. */
    private static final Logger RUNTIME = Logger.getLogger("java.lang.Runtime");

    private static final Runnable INSTALL = Listener::install;

    static void install() {
      LogManager.getLogManager().addConfigurationListener(INSTALL);
      if (RUNTIME.getFilter() != null && Level.FINE.equals(RUNTIME.getLevel())) {
        return;
      }
      boolean shown = RUNTIME.isLoggable(Level.FINE);
      RUNTIME.setLevel(Level.FINE);
      RUNTIME.setFilter(
          record -> {
            note(record);
            return shown;
          });
    }

    private static void note(LogRecord record) {
      Matcher status = Pattern.compile("-?[0-9]+$").matcher(String.valueOf(record.getMessage()));
      Throwable trace = record.getThrown();
      if (first == null
          && trace != null
          && !ExitSignal.isInHandler(trace.getStackTrace())
          && status.find()) {
        String place =
            Stream.of(trace.getStackTrace())
                .filter(frame -> !frame.getClassName().startsWith("java.lang."))
                .map(frame -> frame.toString().replaceFirst(".*/", ""))
                .findFirst()
                .orElse("an unknown place");
        first = new ExitCall(Integer.parseInt(status.group()) & 0xff, place);
      }
    }
  }
}
