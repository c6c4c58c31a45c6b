package io.mpirma.internal.collective;

import io.mpirma.internal.channel.Topology;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One rank's neighbours in a collective. Data is reduced up a binomial tree, exchanged among its
 * tops by recursive doubling, and sent back down. It depends on the ranks and hosts alone, and so
 * does the rounding of a sum.
 *
 * @param parent the rank above this one; none for a top
 * @param children the ranks below it, the one with the smallest subtree first
 * @param partners a top's peer in each exchange
 */
record Schedule(OptionalInt parent, List<Integer> children, List<Integer> partners) {
  /** For a result on every rank. Where there are several hosts, each reduces to one rank first. */
  static Schedule toAll(Topology topology, int rank) {
    List<Integer> beside = IntStream.of(topology.ranksBeside(rank)).boxed().toList();
    if (topology.isOneHost()) {
      return toAll(beside, rank);
    }
    Schedule within = among(beside, rank, 1);
    if (within.parent.isPresent()) {
      return within;
    }
    Schedule between = toAll(leaders(topology), rank);
    return new Schedule(
        between.parent,
        Stream.concat(within.children.stream(), between.children.stream()).toList(),
        between.partners);
  }

  static Schedule toAll(List<Integer> members, int rank) {
    return among(members, rank, Integer.highestOneBit(members.size()));
  }

  /** The first rank of each host. */
  static List<Integer> leaders(Topology topology) {
    return topology.ranksByHost().stream().map(host -> host.getFirst()).toList();
  }

  /** A tree whose one top is {@code root}. */
  static Schedule from(int root, List<Integer> members, int rank) {
    List<Integer> order = new ArrayList<>(members);
    Collections.swap(order, 0, order.indexOf(root));
    return among(order, rank, 1);
  }

  /** Within a collective. Takes long data from the parent, and gives it to the children. */
  void handDown(Agreement agreement, Elements values) {
    parent.ifPresent(above -> new LongParts(agreement).receive(above, values).run());
    children.reversed().forEach(child -> new LongParts(agreement).send(child, values).run());
  }

  /** The first {@code tops} members, a power of two, have no parent. */
  private static Schedule among(List<Integer> members, int rank, int tops) {
    int self = members.indexOf(rank);
    List<Integer> children = new ArrayList<>();
    List<Integer> partners = new ArrayList<>();
    for (int step = 1; step < members.size(); step *= 2) {
      if (self < tops && step < tops) {
        partners.add(members.get(self ^ step));
      } else if (step > self && self + step < members.size()) {
        children.addFirst(members.get(self + step));
      }
    }
    OptionalInt parent =
        self < tops
            ? OptionalInt.empty()
            : OptionalInt.of(members.get(self - Integer.highestOneBit(self)));
    return new Schedule(parent, children, partners);
  }
}
