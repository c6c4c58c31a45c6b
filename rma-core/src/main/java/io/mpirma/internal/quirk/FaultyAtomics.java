package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.MpiLibrary;

/** Open MPI 4's {@code osc rdma} crashes in a 64-bit {@code MPI_Compare_and_swap} within a host. */
public final class CompareAndSwapCrash {
  private CompareAndSwapCrash() {}

  public static boolean affects(String component) {
    boolean affected = component.equals("rdma") && MpiLibrary.loaded().isOpenMpi4();
    if (affected) {
      Workarounds.note("on osc rdma a lock at the owner replaces MPI_Compare_and_swap");
    }
    return affected;
  }
}
