package io.mpirma.internal.ffi;

import static io.mpirma.internal.ffi.Handles.BYTE;
import static io.mpirma.internal.ffi.OneSided.FLUSH;
import static io.mpirma.internal.ffi.OneSided.GET;
import static io.mpirma.internal.ffi.OneSided.PUT;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * A put or get with its flush, during which no thread can close the arena of the caller's segment.
 *
 * <p>The JDK holds a segment open only for the length of one downcall, and MPI may use the buffer
 * in both calls and between them. So both are made inside one downcall, to an upcall of our own.
 */
public final class PinnedTransfer {
  private static final MethodHandle PINNED =
      Downcall.link(
          Downcall.upcall(MethodHandles.lookup(), "transfer", 7),
          Downcall.describe(JAVA_INT, 6).insertArgumentLayouts(0, ADDRESS));

  /** No MPI error is negative, and only a full stack can make the two downcalls throw. */
  private static final int OVERFLOW = -1;

  private PinnedTransfer() {}

  /** Moves {@code bytes} between {@code local} at {@code from} and a rank at {@code offset}. */
  public static void run(
      boolean put, MemorySegment local, long from, long bytes, long rank, long offset, long win) {
    try {
      int code = (int) PINNED.invokeExact(local, from, bytes, rank, offset, win, put ? 1L : 0L);
      if (code == OVERFLOW) {
        throw new StackOverflowError();
      }
      ErrorCodes.check(code, put ? "MPI_Put or its flush" : "MPI_Get or its flush");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** Returns MPI's code, since an exception that leaves an upcall ends the JVM. */
  @SuppressWarnings("unused") // Called through PINNED.
  private static int transfer(
      long base, long from, long bytes, long rank, long offset, long win, long put) {
    long local = base + from;
    try {
      int code =
          put != 0
              ? (int) PUT.invokeExact(local, bytes, BYTE, rank, offset, bytes, BYTE, win)
              : (int) GET.invokeExact(local, bytes, BYTE, rank, offset, bytes, BYTE, win);
      return code != 0 ? code : (int) FLUSH.invokeExact(rank, win);
    } catch (Throwable _) {
      return OVERFLOW;
    }
  }
}
