package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Osc;

/**
 * Open MPI's {@code osc rdma} is right only for what the standard promises. Version 4 crashes in a
 * 64-bit {@code MPI_Compare_and_swap} within a host. In version 5 that call skips the lock which
 * the other atomics take, and over TCP the bitwise ones ignore their operand.
 */
public final class FaultyAtomics {
  private FaultyAtomics() {}

  public static boolean affects(Osc component) {
    boolean affected = component == Osc.RDMA;
    if (affected) {
      Workarounds.note("on osc rdma a global structure's atomics take a lock at the owner");
    }
    return affected;
  }
}
