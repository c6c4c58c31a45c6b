package io.mpirma.internal.quirk;

import io.mpirma.AllocationException;
import io.mpirma.MpiException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.MpiLibrary;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * MPICH has a context id for each communicator and window. Without one left, making a communicator
 * fails on all of its ranks, but {@code MPI_Win_allocate} crashes.
 */
public final class ContextIds {
  private ContextIds() {}

  /** Collective. Asks with a duplicate whether there is an id for a window. */
  public static void requireOne(long comm, Object call) {
    if (!MpiLibrary.loaded().isOpenMpi()) {
      Comms.free(duplicate(comm, call));
    }
  }

  /** Collective. */
  public static long duplicate(long comm, Object call) {
    try {
      return Comms.duplicate(comm);
    } catch (MpiException e) {
      throw refusal(call, Comms.rank(comm), e);
    }
  }

  /** For a communicator that MPI could not make on {@code rank}. */
  public static AllocationException refusal(Object call, int rank, @Nullable MpiException cause) {
    String message =
        "MPI has no communicator left for %s on rank %s. MPICH has 2,048 context ids in a process:"
                .formatted(call, rank)
            + " a window or ring takes one, and a Communicator two; close some";
    return cause == null
        ? new AllocationException(message)
        : new AllocationException(message, cause);
  }
}
