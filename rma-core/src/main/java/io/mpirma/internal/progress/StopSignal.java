package io.mpirma.internal.progress;

import java.util.Optional;
import java.util.stream.Stream;

/** The signals at which a JVM runs its shutdown hooks, and then exits. */
public enum StopSignal {
  SIGHUP(1),
  SIGINT(2),
  SIGTERM(15);

  /** Enough for any {@link #number}. */
  public static final int BITS = 4;

  public final int number;

  StopSignal(int number) {
    this.number = number;
  }

  public static Optional<StopSignal> numbered(int number) {
    return Stream.of(values()).filter(it -> it.number == number).findFirst();
  }

  /** What the JVM exits with. */
  public int status() {
    return 128 + number;
  }
}
