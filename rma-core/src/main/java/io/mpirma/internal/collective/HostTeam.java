package io.mpirma.internal.collective;

import io.mpirma.Reduction;
import io.mpirma.internal.channel.Topology;
import io.mpirma.internal.trace.Trace;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Long reductions and broadcasts among the ranks of one host: through {@link HostSlots}, or without
 * them through the channel. Both add in the same order.
 */
final class HostTeam {
  private static final int LINE = 64;

  private final Agreement agreement;
  private final int[] ranks;
  private final int place;
  private final @Nullable HostSlots slots;

  /** Within a collective. */
  HostTeam(Agreement agreement) {
    Topology topology = agreement.topology;
    this.agreement = agreement;
    this.ranks = topology.ranksBeside(agreement.rank);
    this.place = Arrays.binarySearch(ranks, agreement.rank);
    this.slots =
        topology.sharesFiles() && topology.ranksByHost().size() < topology.size()
            ? HostSlots.open(agreement).orElse(null)
            : null;
  }

  /** Each rank reduces one portion, from the ranks before it in turn, and gives it to all. */
  void allReduce(Elements values, Reduction reduction) {
    int count = ranks.length;
    if (count > 1 && slots != null) {
      allReduce(slots, values, reduction);
      return;
    }
    LongParts results = new LongParts(agreement);
    for (int step = 1; step < count; step++) {
      int to = (place + step) % count;
      int from = (place + count - step) % count;
      new LongParts(agreement)
          .send(ranks[to], portion(values, to))
          .receive(ranks[from], portion(values, place))
          .reducing(reduction)
          .run();
      results.send(ranks[to], portion(values, place)).receive(ranks[from], portion(values, from));
    }
    results.run();
  }

  /**
   * A slot has a cell for each portion. A rank's own cell carries its result of the step before.
   */
  private void allReduce(HostSlots shared, Elements values, Reduction reduction) {
    int count = ranks.length;
    int cellBytes = shared.slotBytes / count & -LINE;
    int cell = cellBytes / values.type.bytes;
    long steps = Math.ceilDiv(Math.ceilDiv(values.count, count), cell);
    for (long step = 0; step <= steps; step++) {
      long own = shared.next();
      for (int other = 0; other < count; other++) {
        long chunk = other == place ? step - 1 : step;
        int length = length(values, other, chunk, cell);
        if (length > 0) {
          values.read(start(values, other) + chunk * cell, length, own + (long) other * cellBytes);
        }
      }
      shared.meet();
      int toReduce = length(values, place, step, cell);
      for (int back = 1; back < count; back++) {
        int other = (place + count - back) % count;
        long slot = shared.slotOf(other);
        if (toReduce > 0) {
          values.combine(
              reduction,
              slot + (long) place * cellBytes,
              start(values, place) + step * cell,
              toReduce,
              agreement.scratch);
        }
        int reduced = length(values, other, step - 1, cell);
        if (reduced > 0) {
          values.write(
              slot + (long) other * cellBytes, start(values, other) + (step - 1) * cell, reduced);
        }
      }
    }
    for (int other = 0; other < count && Trace.isOn(); other++) {
      agreement.events.sent(
          ranks[other],
          other == place ? 0 : portion(values, other).bytes() + portion(values, place).bytes());
    }
  }

  private long start(Elements values, int portion) {
    return values.count * portion / ranks.length;
  }

  private Elements portion(Elements values, int portion) {
    return values.slice(start(values, portion), start(values, portion + 1));
  }

  /** Of one chunk of a portion; 0 for those that it does not have. */
  private int length(Elements values, int portion, long chunk, int cell) {
    return chunk < 0
        ? 0
        : Math.clamp(start(values, portion + 1) - start(values, portion) - chunk * cell, 0, cell);
  }

  /** From a rank of this host. */
  void broadcast(int root, Elements values) {
    HostSlots shared = slots;
    if (ranks.length == 1 || shared == null) {
      Schedule.from(root, IntStream.of(ranks).boxed().toList(), agreement.rank)
          .handDown(agreement, values);
      return;
    }
    int from = Arrays.binarySearch(ranks, root);
    // Short steps let the readers begin while the root is still writing.
    int most = Math.clamp(values.bytes() / 8, 16 * 1024, shared.slotBytes) / values.type.bytes;
    for (long done = 0; done < values.count; done += most) {
      int length = (int) Math.min(most, values.count - done);
      long own = shared.next();
      if (from == place) {
        values.read(done, length, own);
      }
      shared.meet();
      if (from != place) {
        values.write(shared.slotOf(from), done, length);
      }
    }
    for (int other = 0; other < ranks.length && from == place; other++) {
      agreement.events.sent(ranks[other], other == place ? 0 : values.bytes());
    }
  }

  void free() {
    if (slots != null) {
      slots.free();
    }
  }
}
