package io.mpirma.internal.progress;

import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Whether the library is running a program's code on one thread: a mailbox's handler, or a function
 * inside a collective. Such code cannot make a collective, as its peers are elsewhere.
 */
public final class ProgramCode {
  private static final ThreadLocal<@Nullable ProgramCode> OF_THREAD = new ThreadLocal<>();

  /** Spares other programs' collectives the look at their thread. */
  private static volatile boolean inUse;

  /** Only its thread uses it. */
  public boolean isRunning;

  private ProgramCode() {}

  public static ProgramCode ofThisThread() {
    ProgramCode known = OF_THREAD.get();
    if (known == null) {
      known = new ProgramCode();
      OF_THREAD.set(known);
      inUse = true;
    }
    return known;
  }

  public static void requireNone(Object call) {
    if (inUse && ofThisThread().isRunning) {
      throw new IllegalStateException(
          call
              + " inside a mailbox's handler or a collective's function, where no peer can join"
              + " it");
    }
  }
}
