package io.mpirma.ring;

import io.mpirma.AllocationException;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.job.Group;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;

/**
 * The lanes that all ranks have agreed on, laid out.
 *
 * @param layouts this rank's lanes, by source
 * @param ownBytes the size of this rank's window
 */
record RingLayout(List<LaneLayout> layouts, long ownBytes) {
  private static final int LARGEST_CAPACITY = 1 << 30;

  /** Within a collective. Throws on every rank or on none. */
  static RingLayout agree(Group group, List<Lane> given, boolean safe) {
    requireSame(group, given, safe);
    // A lane's place depends on all that end where it does.
    BitSet destinations = new BitSet();
    destinations.set(group.rank());
    for (Lane lane : given) {
      check(lane, group.size());
      if (lane.source() == group.rank()) {
        destinations.set(lane.destination());
      }
    }
    List<Lane> lanes =
        given.stream()
            .filter(lane -> destinations.get(lane.destination()))
            .sorted(Comparator.comparingInt(Lane::source).thenComparingInt(Lane::destination))
            .toList();
    requireDistinct(group, lanes);
    long[] slotsAt = new long[group.size()];
    lanes.forEach(lane -> slotsAt[lane.destination()] += lane.depth());
    Topology topology = group.topology();
    long[] used = new long[group.size()];
    List<LaneLayout> layouts = new ArrayList<>();
    for (Lane lane : lanes) {

      boolean oneHost = topology.shareHost(lane.source(), lane.destination());
      long stride = LaneLayout.stride(lane, slotsAt[lane.destination()], oneHost);
      long bytes = lane.depth() * stride;
      long control = reserve(used, lane.destination(), LaneLayout.CONTROL_BYTES);
      long slots = reserve(used, lane.destination(), bytes);
      if (lane.source() == group.rank() || lane.destination() == group.rank()) {
        layouts.add(new LaneLayout(lane, slots, stride, slots + bytes, control));
      }
    }
    return new RingLayout(layouts, used[group.rank()]);
  }

  private static void requireDistinct(Group group, List<Lane> sorted) {
    long twice = -1;
    for (int i = 1; i < sorted.size(); i++) {
      Lane lane = sorted.get(i);
      twice =
          sameEnds(sorted.get(i - 1), lane)
              ? (long) lane.source() << Integer.SIZE | lane.destination()
              : twice;
    }
    twice = group.agreement().max(twice)[0];
    if (twice >= 0) {
      throw new AllocationException(
          "the lane from rank %s to rank %s is listed twice"
              .formatted(twice >> Integer.SIZE, (int) twice));
    }
  }

  /** By a sum of hashes, which does not depend on their order. */
  private static void requireSame(Group group, List<Lane> lanes, boolean safe) {
    long hash = 0;
    for (Lane lane : lanes) {
      hash +=
          CallWire.mix(
              CallWire.mix(
                      CallWire.mix(CallWire.mix(1L + lane.source()) + lane.destination())
                          + lane.depth())
                  + lane.capacity());
    }
    String request =
        "a %s ring with %s lane(s) among all ranks (checksum %x)"
            .formatted(safe ? "safe" : "raw", lanes.size(), hash);
    group.consensus().requireSame(request, null, AllocationException::new);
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
