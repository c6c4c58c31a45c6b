package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.collective.BulkTransfer.Part;
import java.lang.reflect.Array;
import java.util.List;

/**
 * {@code allReduce} and {@code broadcast}. Short data travels with the first round; long data
 * follows it.
 */
public final class InPlaceCollectives {
  private static final long ALL_REDUCE = Collective.ALL_REDUCE.word(0);
  private static final long BROADCAST = Collective.BROADCAST.word(0);

  private final Agreement agreement;
  private final Contributions contributions;
  private final PartialScalar scalar = new PartialScalar();
  private final PartialArray partial = new PartialArray();

  public InPlaceCollectives(Agreement agreement) {
    this.agreement = agreement;
    this.contributions = agreement.contributions;
  }

  /** On the bits of an {@code INT64} or a {@code FLOAT64}. */
  public long allReduce(ElementType type, long bits, Reduction reduction) {
    agreement.agree(
        ALL_REDUCE, Arguments.ofReduction(type, 1, reduction), scalar.start(type, bits, reduction));
    return scalar.bits;
  }

  public void allReduce(ElementType type, Object values, Reduction reduction) {
    agreement.refuseIf(ALL_REDUCE, Arguments.check(type, values));
    int length = Array.getLength(values);
    long arguments = Arguments.ofReduction(type, length, reduction);
    if (type.bytesOf(values) <= Payload.MOST_BYTES) {
      agreement.agree(ALL_REDUCE, arguments, partial.start(type, values, reduction));
      partial.finish(values);
      return;
    }
    agreement.agree(ALL_REDUCE, arguments, contributions.startEmpty());
    inBlocks(type, length, (from, to) -> reduce(type, values, from, to, reduction));
  }

  private void reduce(ElementType type, Object values, int from, int to, Reduction reduction) {
    Schedule schedule = agreement.schedule;
    for (int child : schedule.children()) {
      BulkTransfer.run(agreement, type, Part.NONE, new Part(child, values, from, to), reduction);
    }
    schedule
        .parent()
        .ifPresent(
            parent ->
                BulkTransfer.run(
                    agreement, type, new Part(parent, values, from, to), Part.NONE, null));
    halve(type, values, from, to, reduction, schedule.partners());
    handDown(schedule, type, values, from, to);
  }

  /**
   * Each partner reduces one half, and they swap the results, so no rank moves more than twice the
   * array.
   */
  private void halve(
      ElementType type,
      Object values,
      int from,
      int to,
      Reduction reduction,
      List<Integer> partners) {
    if (partners.isEmpty()) {
      return;
    }
    int peer = partners.getFirst();
    Part lower = new Part(peer, values, from, (from + to) >>> 1);
    Part upper = new Part(peer, values, lower.to(), to);
    Part kept = agreement.rank < peer ? lower : upper;
    Part given = agreement.rank < peer ? upper : lower;
    BulkTransfer.run(agreement, type, given, kept, reduction);
    halve(type, values, kept.from(), kept.to(), reduction, partners.subList(1, partners.size()));
    BulkTransfer.run(agreement, type, kept, given, null);
  }

  public void broadcast(ElementType type, int root, Object values) {
    agreement.refuseIf(BROADCAST, Arguments.check(type, values));
    agreement.refuseIf(BROADCAST, Arguments.checkRoot(root, agreement.size));
    int length = Array.getLength(values);
    boolean isShort = type.bytesOf(values) <= Payload.MOST_BYTES;
    contributions.startEmpty();
    if (isShort && agreement.rank == root) {
      type.write(values, 0, length, contributions.start(length * type.bytes));
    }
    agreement.agree(BROADCAST, Arguments.of(type, root, length), contributions);
    if (!isShort) {
      Schedule tree = Schedule.from(root, agreement.topology, agreement.rank);
      inBlocks(type, length, (from, to) -> handDown(tree, type, values, from, to));
    } else if (agreement.rank != root) {
      type.read(contributions.only(), values, 0, length);
    }
  }

  private void handDown(Schedule tree, ElementType type, Object values, int from, int to) {
    tree.parent()
        .ifPresent(
            parent ->
                BulkTransfer.run(
                    agreement, type, Part.NONE, new Part(parent, values, from, to), null));
    for (int child : tree.children().reversed()) {
      BulkTransfer.run(agreement, type, new Part(child, values, from, to), Part.NONE, null);
    }
  }

  private interface Block {
    void run(int from, int to);
  }

  private static void inBlocks(ElementType type, int length, Block block) {
    for (int from = 0, count; from < length; from += count) {
      count = Math.min(length - from, BulkTransfer.BLOCK_BYTES / type.bytes);
      block.run(from, from + count);
    }
  }
}
