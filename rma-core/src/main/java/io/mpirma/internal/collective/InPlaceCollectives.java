package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.ffi.ElementType;
import java.util.List;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * {@code allReduce}, {@code reduce} and {@code broadcast}, of an array or a segment. Short data
 * travels with the first round. Long data follows it: within each host, and among the hosts' first
 * ranks.
 */
public final class InPlaceCollectives {
  /** In place of an offset and a count: all of an array or segment. */
  public static final long WHOLE = Long.MIN_VALUE;

  private static final long ALL_REDUCE = Collective.ALL_REDUCE.word(0);
  private static final long REDUCE = Collective.REDUCE.word(0);
  private static final long BROADCAST = Collective.BROADCAST.word(0);

  // Long data takes its steps a stretch at a time, which stays in the cache. MPI needs longer ones.
  private static final int STRETCH_BYTES = 1 << 20;
  private static final int STRETCH_BYTES_BETWEEN_HOSTS = 6 * BlockPart.LARGE_BYTES;

  private final Agreement agreement;
  private final Contributions contributions;
  private final PartialScalar scalar = new PartialScalar();
  private final PartialArray partial;
  private final Elements values = new Elements();

  /** What a rank reduces in place of its own values, if they are to stay. */
  private final Scratch standIn = new Scratch();

  private @Nullable HostTeam team;

  public InPlaceCollectives(Agreement agreement) {
    this.agreement = agreement;
    this.contributions = agreement.contributions;
    this.partial = new PartialArray(agreement.scratch);
  }

  /** On the bits of an {@code INT64} or a {@code FLOAT64}. */
  public long allReduce(ElementType type, long bits, Reduction reduction) {
    agreement.agree(
        ALL_REDUCE,
        Arguments.ofReduction(type, 0, reduction),
        1,
        scalar.start(type, bits, reduction));
    return scalar.bits;
  }

  public void allReduce(
      ElementType type, Object data, long offset, long count, Reduction reduction) {
    take(ALL_REDUCE, type, data, offset, count, true);
    try {
      if (!reduceIfShort(ALL_REDUCE, 0, values, reduction)) {
        agreement.afterAgreeing(() -> reduceLong(values, reduction));
      }
    } finally {
      values.clear();
    }
  }

  /** For a fault that {@link Arguments#check} found on another thread. Throws on every rank. */
  public void refuseAllReduce(long fault) {
    agreement.refuseIf(ALL_REDUCE, fault, 0);
  }

  public void reduce(ElementType type, int root, Object data, Reduction reduction) {
    agreement.refuseIf(REDUCE, Arguments.checkRoot(root, agreement.size), root);
    boolean isRoot = agreement.rank == root;
    take(REDUCE, type, data, 0, WHOLE, isRoot);
    try {
      Elements own = isRoot || values.bytes() > Payload.MOST_BYTES ? values : copyOf(values);
      if (!reduceIfShort(REDUCE, root, own, reduction)) {
        agreement.afterAgreeing(
            () ->
                inStretches(
                    values, stretch -> reduceLong(isRoot ? stretch : copyOf(stretch), reduction)));
      }
    } finally {
      values.clear();
    }
  }

  private Elements copyOf(Elements stretch) {
    Elements copy = standIn.of(stretch.type, (int) stretch.count);
    stretch.copyTo(0, copy, 0, stretch.count);
    return copy;
  }

  /** Runs the first round. */
  private boolean reduceIfShort(long word, int root, Elements own, Reduction reduction) {
    boolean isShort = own.bytes() <= Payload.MOST_BYTES;
    agreement.sayInPlace(false); // What comes is reduced from a buffer.

    agreement.agree(
        word,
        Arguments.ofReduction(own.type, root, reduction),
        own.count,
        isShort ? partial.start(own, reduction) : contributions.startEmpty());
    if (isShort) {
      partial.finish();
    }
    return isShort;
  }

  private void reduceLong(Elements all, Reduction reduction) {
    HostTeam host = team();
    Topology topology = agreement.topology;
    if (topology.isOneHost()) {
      host.allReduce(all, reduction);
      return;
    }
    int leader = topology.ranksBeside(agreement.rank)[0];
    Schedule hosts =
        leader == agreement.rank ? Schedule.toAll(Schedule.leaders(topology), leader) : null;
    inStretches(
        all,
        stretch -> {
          host.allReduce(stretch, reduction);
          if (hosts != null) {
            reduceAcross(hosts, stretch, reduction);
          }
          host.broadcast(leader, stretch);
        });
  }

  private void reduceAcross(Schedule hosts, Elements stretch, Reduction reduction) {
    for (int child : hosts.children()) {
      new LongParts(agreement).receive(child, stretch).reducing(reduction).run();
    }
    hosts.parent().ifPresent(parent -> new LongParts(agreement).send(parent, stretch).run());
    halve(stretch, reduction, hosts.partners());
    hosts.handDown(agreement, stretch);
  }

  /**
   * Each partner reduces one half, and they swap the results, so no rank moves more than twice the
   * stretch.
   */
  private void halve(Elements stretch, Reduction reduction, List<Integer> partners) {
    if (partners.isEmpty()) {
      return;
    }
    int peer = partners.getFirst();
    Elements lower = stretch.slice(0, stretch.count / 2);
    Elements upper = stretch.slice(lower.count, stretch.count);
    Elements kept = agreement.rank < peer ? lower : upper;
    Elements given = agreement.rank < peer ? upper : lower;
    new LongParts(agreement).send(peer, given).receive(peer, kept).reducing(reduction).run();
    halve(kept, reduction, partners.subList(1, partners.size()));
    new LongParts(agreement).send(peer, kept).receive(peer, given).run();
  }

  public void broadcast(ElementType type, int root, Object data, long offset, long count) {
    agreement.refuseIf(BROADCAST, Arguments.checkRoot(root, agreement.size), root);
    boolean isRoot = agreement.rank == root;
    take(BROADCAST, type, data, offset, count, !isRoot);
    try {
      boolean isShort = values.bytes() <= Payload.MOST_BYTES;
      contributions.startEmpty();
      if (isShort && isRoot) {
        values.read(0, (int) values.count, contributions.start((int) values.bytes()));
      }
      agreement.sayInPlace(!isShort && values.fixedAddress() != 0);
      agreement.agree(BROADCAST, Arguments.of(type, root), values.count, contributions);
      if (!isShort) {
        agreement.afterAgreeing(() -> broadcastLong(root));
      } else if (!isRoot) {
        values.write(contributions.only(), 0, (int) values.count);
      }
    } finally {
      values.clear();
    }
  }

  /** It enters each host once. */
  private void broadcastLong(int root) {
    HostTeam host = team();
    Topology topology = agreement.topology;
    if (topology.isOneHost()) {
      host.broadcast(root, values);
      return;
    }
    int entry =
        topology.shareHost(root, agreement.rank) ? root : topology.ranksBeside(agreement.rank)[0];
    List<Integer> entries =
        Schedule.leaders(topology).stream()
            .map(it -> topology.shareHost(root, it) ? root : it)
            .toList();
    Schedule hosts = entry == agreement.rank ? Schedule.from(root, entries, entry) : null;
    inStretches(
        values,
        stretch -> {
          if (hosts != null) {
            hosts.handDown(agreement, stretch);
          }
          host.broadcast(entry, stretch);
        });
  }

  /** Sets {@link #values}, or throws on every rank. */
  private void take(
      long word, ElementType type, Object data, long offset, long count, boolean written) {
    agreement.refuseIf(word, Arguments.check(type, data, written), 0);
    long length = Elements.lengthOf(type, data);
    if (count != WHOLE) {
      agreement.refuseIf(word, Arguments.checkSlice(offset, count, length), length);
    }
    values.set(type, data, offset, count == WHOLE ? length : count);
  }

  private HostTeam team() {
    HostTeam known = team;
    if (known == null) {
      known = new HostTeam(agreement);
      team = known;
    }
    return known;
  }

  private void inStretches(Elements all, Consumer<Elements> action) {
    int bytes = agreement.topology.isOneHost() ? STRETCH_BYTES : STRETCH_BYTES_BETWEEN_HOSTS;
    for (long from = 0, most = bytes / all.type.bytes; from < all.count; from += most) {
      action.accept(all.slice(from, Math.min(all.count, from + most)));
    }
  }

  /** After the last collective. */
  public void free() {
    if (team != null) {
      team.free();
    }
  }
}
