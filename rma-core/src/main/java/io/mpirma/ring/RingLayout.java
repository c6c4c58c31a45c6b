package io.mpirma.ring;

import io.mpirma.AllocationException;
import io.mpirma.internal.collective.Topology;
import io.mpirma.internal.job.Group;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * The lanes that all ranks have agreed on, laid out.
 *
 * @param layouts every lane, by source and then destination
 * @param ownBytes the size of this rank's window
 */
record RingLayout(List<LaneLayout> layouts, long ownBytes) {
  private static final int LARGEST_CAPACITY = 1 << 30;

  /** Within a collective. Throws on every rank or on none. */
  static RingLayout agree(Group group, List<Lane> given, boolean safe) {
    List<Lane> lanes = new ArrayList<>(given);
    lanes.sort(
        Comparator.comparingInt(Lane::source)
            .thenComparingInt(Lane::destination)
            .thenComparingInt(Lane::depth)
            .thenComparingInt(Lane::capacity));
    requireSame(group, lanes, safe);

    long[] slotsAt = new long[group.size()];
    for (Lane lane : lanes) {
      check(lane, group.size());
      slotsAt[lane.destination()] += lane.depth();
    }

    Topology topology = group.topology();
    long[] used = new long[group.size()];
    List<LaneLayout> layouts = new ArrayList<>();
    for (Lane lane : lanes) {
      if (!layouts.isEmpty() && sameEnds(layouts.getLast().lane(), lane)) {
        throw new AllocationException(
            "the lane from rank %d to rank %d is listed twice"
                .formatted(lane.source(), lane.destination()));
      }
      boolean oneHost = topology.shareHost(lane.source(), lane.destination());
      long stride = LaneLayout.stride(lane, slotsAt[lane.destination()], oneHost);
      long bytes = lane.depth() * stride;
      long control = reserve(used, lane.destination(), LaneLayout.CONTROL_BYTES);
      long slots = reserve(used, lane.destination(), bytes);
      layouts.add(new LaneLayout(lane, slots, stride, slots + bytes, control));
    }
    return new RingLayout(layouts, used[group.rank()]);
  }

  private static void requireSame(Group group, List<Lane> sorted, boolean safe) {
    long hash = LaneLayout.VERSION << Integer.SIZE | sorted.size();
    for (Lane lane : sorted) {
      for (int field : List.of(lane.source(), lane.destination(), lane.depth(), lane.capacity())) {
        hash = (hash ^ (hash >>> 29) ^ field) * 0x9e3779b97f4a7c15L + 1;
      }
    }
    long[] all = group.agreement().gather(safe ? 1 : 0, hash);
    for (int rank = 1; 2 * rank < all.length; rank++) {
      if (all[2 * rank] != all[0]) {
        throw new AllocationException(
            "rank %d asks for a %s ring, but rank 0 does not; all must ask for the same mode"
                .formatted(rank, all[0] == 0 ? "safe" : "raw"));
      }
      if (all[2 * rank + 1] != all[1]) {
        throw new AllocationException(
            "rank "
                + rank
                + "'s lanes differ from rank 0's; every rank must pass all of the lanes, to the"
                + " same version of mpi-rma");
      }
    }
  }

  private static void check(Lane lane, int size) {
    if (Math.min(lane.source(), lane.destination()) < 0
        || Math.max(lane.source(), lane.destination()) >= size) {
      throw new AllocationException(lane + " names a rank outside 0 to " + (size - 1));
    }
    if (lane.depth() < 1 || lane.capacity() < 1 || lane.capacity() > LARGEST_CAPACITY) {
      throw new AllocationException(
          lane + " needs a depth of 1 or more, and a capacity from 1 to " + LARGEST_CAPACITY);
    }
  }

  private static boolean sameEnds(Lane a, Lane b) {
    return a.source() == b.source() && a.destination() == b.destination();
  }

  /** Saturates, so that allocation refuses a total that overflows. */
  private static long reserve(long[] used, int rank, long bytes) {
    long offset = used[rank];
    used[rank] = offset + Math.min(bytes, Long.MAX_VALUE - offset);
    return offset;
  }
}
