package io.mpirma.internal.ffi;

import static io.mpirma.internal.ffi.ErrorCodes.check;
import static io.mpirma.internal.ffi.Handles.BYTE;

import java.lang.invoke.MethodHandle;

/** MPI's one-sided operations: the hot path. */
public final class OneSided {
  static final MethodHandle PUT = Downcall.link("MPI_Put", 8);
  static final MethodHandle GET = Downcall.link("MPI_Get", 8);
  static final MethodHandle FLUSH = Downcall.link("MPI_Win_flush", 2);
  private static final MethodHandle FETCH_AND_OP = Downcall.link("MPI_Fetch_and_op", 7);
  private static final MethodHandle COMPARE_AND_SWAP = Downcall.link("MPI_Compare_and_swap", 7);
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

  public static void fetchAndOp(
      Op op, long operand, long previous, long type, long rank, long offset, long win) {
    try {
      check(
          (int) FETCH_AND_OP.invokeExact(operand, previous, type, rank, offset, op.handle, win),
          "MPI_Fetch_and_op");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** On a 64-bit word. */
  public static void compareAndSwap(
      long value, long expected, long previous, long rank, long offset, long win) {
    try {
      check(
          (int)
              COMPARE_AND_SWAP.invokeExact(
                  value, expected, previous, Handles.INT64, rank, offset, win),
          "MPI_Compare_and_swap");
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
                  deltas,
                  count,
                  type,
                  previous,
                  count,
                  type,
                  rank,
                  offset,
                  count,
                  type,
                  Op.SUM.handle,
                  win),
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
