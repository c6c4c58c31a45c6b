package io.mpirma.internal.channel;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Which ranks of a group MPI lets share memory. */
public final class Topology {
  /** For each rank, a number that only the ranks of its host have. */
  private final long[] hosts;

  private final boolean sharesFiles;
  private final Map<Long, List<Integer>> byHost;

  /**
   * {@code sharesFiles} is whether the ranks of each host can map each other's {@link
   * SharedBlock}s.
   */
  public Topology(long[] hosts, boolean sharesFiles) {
    Map<Long, List<Integer>> ranks = new LinkedHashMap<>();
    for (int rank = 0; rank < hosts.length; rank++) {
      ranks.computeIfAbsent(hosts[rank], _ -> new ArrayList<>()).add(rank);
    }
    this.hosts = hosts;
    this.sharesFiles = sharesFiles;
    this.byHost = ranks;
  }

  public int size() {
    return hosts.length;
  }

  public long hostOf(int rank) {
    return hosts[rank];
  }

  public boolean shareHost(int a, int b) {
    return hosts[a] == hosts[b];
  }

  public boolean sharesFiles() {
    return sharesFiles;
  }

  /** The ranks on the host of {@code rank}, itself included, in order. */
  public int[] ranksBeside(int rank) {
    return byHost.getOrDefault(hosts[rank], List.of()).stream()
        .mapToInt(Integer::intValue)
        .toArray();
  }

  /** Each host's ranks, in order. The inner lists are not to be changed. */
  public List<List<Integer>> ranksByHost() {
    return new ArrayList<>(byHost.values());
  }

  public boolean isOneHost() {
    return byHost.size() == 1;
  }
}
