package io.mpirma.examples.bench;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Reduction;

/** Where a job runs, for the head of a report. */
public final class Hosts {
  private Hosts() {}

  /** Collective. The number of groups of ranks that MPI lets share memory. */
  public static int count(Communicator world) {
    try (Communicator host = world.splitByHost()) {
      return (int) world.allReduce(host.rank() == 0 ? 1 : 0, Reduction.SUM);
    }
  }

  /** The library's name and number, without its build details. */
  public static String shortVersion(Mpi mpi) {
    return mpi.libraryVersion().split("[,\n]", 2)[0].replaceAll("\\s+", " ");
  }
}
