package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.channel.SharedBlock;
import io.mpirma.internal.ffi.Mappings;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Memory through which the ranks of a host move long data that several of them read. In each step a
 * rank fills its slot, meets the others, and reads theirs. It has two slots that it uses in turn:
 * all have read one when all have filled the other.
 *
 * <pre>
 * 0 ranks that have left   128 each rank's last step, 128 B apart   then each rank's two slots
 * </pre>
 */
final class HostSlots {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();
  private static final int SPACING = 128;

  // The host's ranks share a budget, within these sizes of a slot.
  private static final int BUDGET_BYTES = 4 << 20;
  private static final int SMALLEST_SLOT = 32 * 1024;
  private static final int LARGEST_SLOT = 128 * 1024;

  final int slotBytes;

  private final Agreement agreement;
  private final int[] ranks;
  private final int place;
  private final long base;
  private final BooleanSupplier allHaveFilled;

  private long step;
  private int seen;

  @SuppressWarnings("methodref.receiver.bound") // Nothing waits before this is constructed.
  private HostSlots(Agreement agreement, int[] ranks, long base) {
    this.agreement = agreement;
    this.ranks = ranks;
    this.place = Arrays.binarySearch(ranks, agreement.rank);
    this.slotBytes = slotBytes(ranks.length);
    this.base = base;
    this.allHaveFilled = this::haveAllFilled;
  }

  /** Within a collective. Empty on every rank if any host cannot have them. */
  static Optional<HostSlots> open(Agreement agreement) {
    int[] ranks = agreement.topology.ranksBeside(agreement.rank);
    long bytes = bytes(ranks.length);
    SharedBlock own = agreement.rank == ranks[0] ? SharedBlock.allocate(bytes) : SharedBlock.NONE;
    SharedBlock first = SharedBlock.of(agreement.gather(own.words()), SharedBlock.WORDS * ranks[0]);
    long base = Settings.direct() ? first.map(bytes) : 0;
    if (agreement.max(base == 0 ? 1 : 0)[0] == 0) {
      return Optional.of(new HostSlots(agreement, ranks, base));
    } else if (base != 0) {
      Mappings.unmap(base, bytes, false);
    }
    return Optional.empty();
  }

  private static int slotBytes(int ranks) {
    int share =
        Math.clamp(Integer.highestOneBit(BUDGET_BYTES / ranks), SMALLEST_SLOT, LARGEST_SLOT);
    return Math.max(share, ranks * SPACING);
  }

  static long bytes(int ranks) {
    return SPACING + ranks * (SPACING + 2L * slotBytes(ranks));
  }

  /** Begins a step, and returns this rank's slot. */
  long next() {
    step++;
    return slotOf(place);
  }

  /** Returns when every rank has filled its slot. */
  void meet() {
    LONGS.setRelease(
        ALL, flagOf(place), step); // Release: after the filling, and the last step's reading.
    seen = 0;
    agreement.await(allHaveFilled);
  }

  private boolean haveAllFilled() {
    while (seen < ranks.length
        && (long) LONGS.getAcquire(ALL, flagOf(seen)) >= step) { // Pairs with meet.
      seen++;
    }
    if (seen < ranks.length) {
      agreement.events.awaitedPeer = ranks[seen];
      agreement.channel.idle();
    }
    return seen == ranks.length;
  }

  /** Of the rank at a place among this host's. */
  long slotOf(int other) {
    return flagOf(ranks.length) + (2L * other + (step & 1)) * slotBytes;
  }

  private long flagOf(int other) {
    return base + (other + 1L) * SPACING;
  }

  void free() {
    boolean last = (long) LONGS.getAndAdd(ALL, base, 1L) == ranks.length - 1;
    Mappings.unmap(base, bytes(ranks.length), last);
  }
}
