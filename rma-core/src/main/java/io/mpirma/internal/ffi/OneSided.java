package io.mpirma.internal.ffi;

import static io.mpirma.internal.ffi.ErrorCodes.check;
import static io.mpirma.internal.ffi.Handles.BYTE;
import static io.mpirma.internal.ffi.Handles.SUM;

import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;

/**
 * MPI's one-sided operations: the hot path.
 *
 * <p>A {@code brief} call skips the JVM's thread-state transition, which costs as much as the
 * operation on shared memory. The garbage collector waits for such a call, so it is only for a few
 * bytes on a component that never waits for a peer.
 */
public final class OneSided {
  private static final int TRANSFER = 8;
  private static final int FETCH = 7;
  private static final Linker.Option BRIEF = Linker.Option.critical(false);

  static final MethodHandle PUT = Downcall.link("MPI_Put", TRANSFER);
  private static final MethodHandle BRIEF_PUT = Downcall.link("MPI_Put", TRANSFER, BRIEF);
  static final MethodHandle GET = Downcall.link("MPI_Get", TRANSFER);
  private static final MethodHandle BRIEF_GET = Downcall.link("MPI_Get", TRANSFER, BRIEF);
  private static final MethodHandle ADD = Downcall.link("MPI_Fetch_and_op", FETCH);
  private static final MethodHandle BRIEF_ADD = Downcall.link("MPI_Fetch_and_op", FETCH, BRIEF);
  static final MethodHandle FLUSH = Downcall.link("MPI_Win_flush", 2);
  private static final MethodHandle BRIEF_FLUSH = Downcall.link("MPI_Win_flush", 2, BRIEF);
  private static final MethodHandle ADD_ALL = Downcall.link("MPI_Get_accumulate", 12);
  private static final MethodHandle SYNC = Downcall.link("MPI_Win_sync", 1);

  private OneSided() {}

  public static void put(long from, long bytes, long rank, long offset, long win, boolean brief) {
    try {
      check(
          brief
              ? (int) BRIEF_PUT.invokeExact(from, bytes, BYTE, rank, offset, bytes, BYTE, win)
              : (int) PUT.invokeExact(from, bytes, BYTE, rank, offset, bytes, BYTE, win),
          "MPI_Put");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void get(long to, long bytes, long rank, long offset, long win, boolean brief) {
    try {
      check(
          brief
              ? (int) BRIEF_GET.invokeExact(to, bytes, BYTE, rank, offset, bytes, BYTE, win)
              : (int) GET.invokeExact(to, bytes, BYTE, rank, offset, bytes, BYTE, win),
          "MPI_Get");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void add(
      long delta, long previous, long type, long rank, long offset, long win, boolean brief) {
    try {
      check(
          brief
              ? (int) BRIEF_ADD.invokeExact(delta, previous, type, rank, offset, SUM, win)
              : (int) ADD.invokeExact(delta, previous, type, rank, offset, SUM, win),
          "MPI_Fetch_and_op");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void addAll(
      long deltas, long previous, long count, long type, long rank, long offset, long win) {
    try {
      check(
          (int)
              ADD_ALL.invokeExact(
                  deltas, count, type, previous, count, type, rank, offset, count, type, SUM, win),
          "MPI_Get_accumulate");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void flush(long rank, long win, boolean brief) {
    try {
      check(
          brief ? (int) BRIEF_FLUSH.invokeExact(rank, win) : (int) FLUSH.invokeExact(rank, win),
          "MPI_Win_flush");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void sync(long win) {
    try {
      check((int) SYNC.invokeExact(win, 0L), "MPI_Win_sync");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }
}
