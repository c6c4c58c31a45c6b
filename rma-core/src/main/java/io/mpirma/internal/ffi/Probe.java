package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import org.checkerframework.checker.nullness.qual.Nullable;

/** Takes arrived messages out of MPI's matching, each source's in the order they were sent. */
public final class Probe {
  /**
   * A message that can now be received only through its handle.
   *
   * @param source the sender
   * @param tag its tag
   * @param bytes its size
   * @param handle MPI's {@code MPI_Message}
   */
  public record Arrival(int source, int tag, int bytes, long handle) {}

  private static final MethodHandle IMPROBE = Downcall.link("MPI_Improbe", 6);
  private static final MethodHandle GET_COUNT = Downcall.link("MPI_Get_count", 3);
  private static final long SOURCE = Handles.constant("offsetof(MPI_Status,MPI_SOURCE)");
  private static final long TAG = Handles.constant("offsetof(MPI_Status,MPI_TAG)");

  private final long comm;

  /** An int result, a message handle and a status. */
  private final MemorySegment out =
      Arena.ofAuto().allocate(2 * Long.BYTES + Handles.constant("sizeof(MPI_Status)"), Long.BYTES);

  public Probe(long comm) {
    this.comm = comm;
  }

  public @Nullable Arrival next() {
    long result = out.address();
    long message = result + Long.BYTES;
    long status = message + Long.BYTES;
    try {
      ErrorCodes.check(
          (int)
              IMPROBE.invokeExact(
                  Requests.ANY_SOURCE, Requests.ANY_TAG, comm, result, message, status),
          "MPI_Improbe");
      if (out.get(JAVA_INT, 0) == 0) {
        return null;
      }
      ErrorCodes.check((int) GET_COUNT.invokeExact(status, Handles.BYTE, result), "MPI_Get_count");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
    return new Arrival(
        Memory.ALL.get(JAVA_INT, status + SOURCE),
        Memory.ALL.get(JAVA_INT, status + TAG),
        Memory.ALL.get(JAVA_INT, result),
        Handles.read(message));
  }
}
