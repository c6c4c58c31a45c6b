package io.mpirma.internal.progress;

import io.mpirma.RankFailedException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The error that has left one of this process's protocols or locks half-way. Nothing is known of
 * their state then, and peers may be waiting in them, so this rank has failed.
 *
 * <p>A handler may have no stack to call with and no heap to allocate from. So it only stores the
 * error in {@link #cause}, and the failure is announced by a thread that has both. Code that gives
 * a lock back in {@code finally} does so for a {@link StackOverflowError}, which can stop that too.
 */
public final class BrokenProtocol {
  @SuppressWarnings("NonFinalStaticField") // A setter would be a call.
  public static volatile @Nullable Error cause;

  private BrokenProtocol() {}

  public static boolean exists() {
    return cause != null;
  }

  public static String describe() {
    return "a call of the library was left half-way by ".concat(String.valueOf(cause));
  }

  public static void check() {
    Error error = cause;
    if (error != null) {
      int rank = Comms.rank(Handles.WORLD);
      // No + here: it fails for good if the stack ends during its first use.
      String message = String.join(" ", "rank", Integer.toString(rank), "has failed:", describe());
      RankFailedException failed = new RankFailedException(rank, message);
      failed.initCause(error);
      throw failed;
    }
  }
}
