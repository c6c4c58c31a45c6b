package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.invoke.MethodHandle;

/**
 * Finds and receives the messages of one tag, each source's in the order they were sent. Nothing
 * else may receive that tag, and one thread at a time may use this.
 */
public final class Probe {
  private static final MethodHandle IMPROBE = Downcall.link("MPI_Improbe", 6);
  private static final MethodHandle IPROBE = Downcall.link("MPI_Iprobe", 5);
  private static final MethodHandle GET_COUNT = Downcall.link("MPI_Get_count", 3);
  private static final MethodHandle MRECV = Downcall.link("MPI_Mrecv", 5);
  public static final long ANY_SOURCE = Handles.constant("MPI_ANY_SOURCE");

  private static final long SOURCE = Handles.constant("offsetof(MPI_Status,MPI_SOURCE)");

  /** Every MPI sends this much without waiting for a receive. */
  private static final int LARGEST_WHOLE = 2048;

  private final long comm;
  private final long wanted;
  private final boolean matched;

  // Addresses in one block, which is freed with this object.
  private final long result;
  private final long message;
  private final long status;

  /** A {@code matched} probe saves MPI a second search for the message. */
  public Probe(long comm, long tag, boolean matched) {
    this.comm = comm;
    this.wanted = tag;
    this.matched = matched;
    this.result = Memory.allocate(2 * Long.BYTES + Handles.constant("sizeof(MPI_Status)"));
    this.message = result + Long.BYTES;
    this.status = message + Long.BYTES;
  }

  /** Returns whether a message has come. It must be received before the next call. */
  public boolean next(long source) {
    try {
      if (matched) {
        ErrorCodes.check(
            (int) IMPROBE.invokeExact(source, wanted, comm, result, message, status),
            "MPI_Improbe");
      } else {
        ErrorCodes.check(
            (int) IPROBE.invokeExact(source, wanted, comm, result, status), "MPI_Iprobe");
      }
      if (Memory.ALL.get(JAVA_INT, result) == 0) {
        return false;
      }
      ErrorCodes.check((int) GET_COUNT.invokeExact(status, Handles.BYTE, result), "MPI_Get_count");
      return true;
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public int source() {
    return Memory.ALL.get(JAVA_INT, status + SOURCE);
  }

  public int bytes() {
    return Memory.ALL.get(JAVA_INT, result);
  }

  /** Receives what {@link #next} found. Returns true if {@code request} must still be tested. */
  public boolean receive(long to, long request) {
    if (!matched) {
      Requests.receive(to, bytes(), source(), wanted, comm, request);
    } else if (bytes() > LARGEST_WHOLE) {
      Requests.receiveMatched(to, bytes(), message, request);
    } else {
      receiveWhole(to);
      return false;
    }
    return true;
  }

  private void receiveWhole(long to) {
    try {
      ErrorCodes.check(
          (int) MRECV.invokeExact(to, (long) bytes(), Handles.BYTE, message, Handles.STATUS_IGNORE),
          "MPI_Mrecv");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public void free() {
    Memory.free(result);
  }
}
