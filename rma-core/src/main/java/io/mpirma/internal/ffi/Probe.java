package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.invoke.MethodHandle;

/** Takes arrived messages out of MPI's matching, each source's in the order they were sent. */
public final class Probe {
  private static final MethodHandle IMPROBE = Downcall.link("MPI_Improbe", 6);
  private static final MethodHandle GET_COUNT = Downcall.link("MPI_Get_count", 3);
  private static final MethodHandle MRECV = Downcall.link("MPI_Mrecv", 5);
  public static final long ANY_SOURCE = Handles.constant("MPI_ANY_SOURCE");

  private static final long SOURCE = Handles.constant("offsetof(MPI_Status,MPI_SOURCE)");

  private final long comm;
  private final long wanted;

  // Addresses in one block, which is freed with this object.
  private final long result;
  private final long message;
  private final long status;

  public Probe(long comm, long tag) {
    this.comm = comm;
    this.wanted = tag;
    this.result = Memory.allocate(2 * Long.BYTES + Handles.constant("sizeof(MPI_Status)"));
    this.message = result + Long.BYTES;
    this.status = message + Long.BYTES;
  }

  /** Returns whether there was one. It can then be received only here. */
  public boolean next(long source) {
    try {
      ErrorCodes.check(
          (int) IMPROBE.invokeExact(source, wanted, comm, result, message, status), "MPI_Improbe");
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

  /** Blocks, so it is for a message that is small enough to have come whole. */
  public void receive(long to) {
    try {
      ErrorCodes.check(
          (int) MRECV.invokeExact(to, (long) bytes(), Handles.BYTE, message, Handles.STATUS_IGNORE),
          "MPI_Mrecv");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public void startReceive(long to, long request) {
    Requests.receiveMatched(to, bytes(), message, request);
  }

  public void free() {
    Memory.free(result);
  }
}
