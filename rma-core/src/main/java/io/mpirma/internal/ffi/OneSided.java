package io.mpirma.internal.ffi;

import static io.mpirma.internal.ffi.ErrorCodes.check;
import static io.mpirma.internal.ffi.Handles.BYTE;
import static io.mpirma.internal.ffi.Handles.SUM;

import java.lang.invoke.MethodHandle;

/** MPI's one-sided operations: the hot path. */
public final class OneSided {
  static final MethodHandle PUT = Downcall.link("MPI_Put", 8);
  static final MethodHandle GET = Downcall.link("MPI_Get", 8);
  static final MethodHandle FLUSH = Downcall.link("MPI_Win_flush", 2);
  private static final MethodHandle ADD = Downcall.link("MPI_Fetch_and_op", 7);
  private static final MethodHandle ADD_ALL = Downcall.link("MPI_Get_accumulate", 12);
  private static final MethodHandle SYNC = Downcall.link("MPI_Win_sync", 1);

  private OneSided() {}

  public static void put(long from, long bytes, long rank, long offset, long win) {
    try {
      check((int) PUT.invokeExact(from, bytes, BYTE, rank, offset, bytes, BYTE, win), "MPI_Put");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void get(long to, long bytes, long rank, long offset, long win) {
    try {
      check((int) GET.invokeExact(to, bytes, BYTE, rank, offset, bytes, BYTE, win), "MPI_Get");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void add(long delta, long previous, long type, long rank, long offset, long win) {
    try {
      check(
          (int) ADD.invokeExact(delta, previous, type, rank, offset, SUM, win), "MPI_Fetch_and_op");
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

  public static void flush(long rank, long win) {
    try {
      check((int) FLUSH.invokeExact(rank, win), "MPI_Win_flush");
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
