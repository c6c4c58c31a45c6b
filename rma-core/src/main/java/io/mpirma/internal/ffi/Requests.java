package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.invoke.MethodHandle;

/** MPI's nonblocking messages of bytes. Each {@code request} is the address of a handle. */
public final class Requests {

  private static final MethodHandle TEST = Downcall.link("MPI_Test", 3);
  private static final MethodHandle ISEND = Downcall.link("MPI_Isend", 7);
  private static final MethodHandle ISSEND = Downcall.link("MPI_Issend", 7);
  private static final MethodHandle IRECV = Downcall.link("MPI_Irecv", 7);

  private static final MethodHandle IMRECV = Downcall.link("MPI_Imrecv", 5);
  private static final Downcall CANCEL = new Downcall("MPI_Cancel", 1);
  private static final Downcall SEND_INIT = new Downcall("MPI_Send_init", 7);

  private static final Downcall WAIT = new Downcall("MPI_Wait", 2);

  private Requests() {}

  /** Ends a receive that no message has matched. */
  static void cancel(long request) {
    CANCEL.call(request);
    WAIT.call(request, Handles.STATUS_IGNORE);
  }

  /** Makes a send that {@code MPI_Start} begins. */
  public static void prepareSend(
      long from, long bytes, long rank, long tag, long comm, long request) {
    SEND_INIT.call(from, bytes, Handles.BYTE, rank, tag, comm, request);
  }

  /** Whether it is complete. {@code flag} is the address of an int to overwrite. */
  public static boolean test(long request, long flag) {
    try {
      ErrorCodes.check((int) TEST.invokeExact(request, flag, Handles.STATUS_IGNORE), "MPI_Test");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
    return Memory.ALL.get(JAVA_INT, flag) != 0;
  }

  /** A {@code synchronous} send completes only once it is being received. */
  public static void send(
      long from, long bytes, long rank, long tag, long comm, boolean synchronous, long request) {
    long type = Handles.BYTE;
    try {
      ErrorCodes.check(
          synchronous
              ? (int) ISSEND.invokeExact(from, bytes, type, rank, tag, comm, request)
              : (int) ISEND.invokeExact(from, bytes, type, rank, tag, comm, request),
          "MPI_Isend");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void receive(long to, long bytes, long rank, long tag, long comm, long request) {
    try {
      ErrorCodes.check(
          (int) IRECV.invokeExact(to, bytes, Handles.BYTE, rank, tag, comm, request), "MPI_Irecv");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** Receives what a {@link Probe} has found. {@code message} is the address of its handle. */
  static void receiveMatched(long to, long bytes, long message, long request) {
    try {
      ErrorCodes.check(
          (int) IMRECV.invokeExact(to, bytes, Handles.BYTE, message, request), "MPI_Imrecv");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }
}
