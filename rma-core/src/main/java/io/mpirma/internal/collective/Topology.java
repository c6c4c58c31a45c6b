package io.mpirma.internal.collective;

import java.util.stream.IntStream;

/** Which ranks of a group MPI lets share memory. */
public final class Topology {
  /** For each rank, a number that only the ranks of its host have. */
  private final long[] hosts;

  public Topology(long[] hosts) {
    this.hosts = hosts;
  }

  public long hostOf(int rank) {
    return hosts[rank];
  }

  public boolean shareHost(int a, int b) {
    return hosts[a] == hosts[b];
  }

  /** The ranks on the host of {@code rank}, itself included, in order. */
  public int[] ranksBeside(int rank) {
    return IntStream.range(0, hosts.length).filter(other -> shareHost(rank, other)).toArray();
  }

  public boolean isOneHost() {
    return ranksBeside(0).length == hosts.length;
  }
}
