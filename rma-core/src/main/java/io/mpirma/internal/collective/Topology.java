package io.mpirma.internal.collective;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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

  /** Each host's ranks, in order. The lists are the caller's to change. */
  List<List<Integer>> ranksByHost() {
    Map<Long, List<Integer>> byHost = new LinkedHashMap<>();
    for (int rank = 0; rank < hosts.length; rank++) {
      byHost.computeIfAbsent(hosts[rank], _ -> new ArrayList<>()).add(rank);
    }
    return new ArrayList<>(byHost.values());
  }

  public boolean isOneHost() {
    return ranksBeside(0).length == hosts.length;
  }
}
