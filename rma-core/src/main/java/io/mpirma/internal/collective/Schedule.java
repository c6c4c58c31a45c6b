package io.mpirma.internal.collective;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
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
    List<List<Integer>> hosts = topology.ranksByHost();
    if (hosts.size() == 1) {
      return among(hosts.getFirst(), rank, Integer.highestOneBit(hosts.getFirst().size()));
    }
    return across(hosts, rank, Integer.highestOneBit(hosts.size()));
  }

  /** A tree whose one top is {@code root}, and which enters each host once. */
  static Schedule from(int root, Topology topology, int rank) {
    List<List<Integer>> hosts = topology.ranksByHost();
    hosts.sort(Comparator.comparing(host -> !host.contains(root)));
    Collections.swap(hosts.getFirst(), 0, hosts.getFirst().indexOf(root));
    return across(hosts, rank, 1);
  }

  private static Schedule across(List<List<Integer>> hosts, int rank, int tops) {
    Schedule within =
        among(hosts.stream().filter(host -> host.contains(rank)).findAny().orElseThrow(), rank, 1);
    if (within.parent.isPresent()) {
      return within;
    }
    Schedule between = among(hosts.stream().map(host -> host.getFirst()).toList(), rank, tops);
    return new Schedule(
        between.parent,
        Stream.concat(within.children.stream(), between.children.stream()).toList(),
        between.partners);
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
