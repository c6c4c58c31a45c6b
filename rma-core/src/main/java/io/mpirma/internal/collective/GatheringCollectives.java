package io.mpirma.internal.collective;

import static io.mpirma.internal.collective.Redistribution.NOTHING;
import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.AllocationException;
import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The collectives in which each rank's data stays apart: gathers, scatter, all to all and scan. */
public final class GatheringCollectives {
  /** An array for all rides the first round up to this size, however many ranks there are. */
  private static final int LEAST_SHARE = 1024;

  /** A result above this may not fit a rank's heap. */
  private static final long SMALL_RESULT_BYTES = 1 << 20;

  private final Agreement agreement;
  private final Contributions contributions;
  private final Redistribution redistribution;
  private final int rank;
  private final int size;

  public GatheringCollectives(Agreement agreement) {
    this.agreement = agreement;
    this.contributions = agreement.contributions;
    this.redistribution = new Redistribution(agreement);
    this.rank = agreement.rank;
    this.size = agreement.size;
  }

  public long[] allGather(long value) {
    return allGather(Collective.ALL_GATHER, 0, value);
  }

  private long[] allGather(Collective call, long arguments, long value) {
    ALL.set(JAVA_LONG_UNALIGNED, contributions.start(Long.BYTES), value);
    agreement.agree(call.word(0), arguments, 0, contributions);
    long[] all = contributions.byRank();
    Arrays.setAll(all, peer -> ALL.get(JAVA_LONG_UNALIGNED, all[peer]));
    return all;
  }

  /** On the bits of an {@code INT64} or a {@code FLOAT64}, in rank order. */
  public long exclusiveScan(ElementType type, long bits, Reduction reduction) {
    long[] all =
        allGather(Collective.EXCLUSIVE_SCAN, Arguments.ofReduction(type, 0, reduction), bits);
    return LongStream.of(all)
        .limit(rank)
        .reduce((a, b) -> Arithmetic.applyToBits(type.isFloating(), reduction, a, b))
        .orElse(Arithmetic.identity(type.isFloating(), reduction));
  }

  public List<Object> allGather(ElementType type, Object own) {
    Collective call = Collective.ALL_GATHER_ARRAYS;
    agreement.refuseIf(call.word(0), Arguments.checkArray(type, own), 0);
    Elements part = Elements.whole(type, own);
    contributions.startEmpty();
    if (part.bytes() <= Math.max(LEAST_SHARE, Payload.MOST_BYTES / size)) {
      part.read(0, (int) part.count, contributions.start((int) part.bytes()));
    }
    agreement.agree(call.word(0), Arguments.of(type, 0), 0, contributions);
    long[] data = contributions.byRank();
    if (LongStream.of(data).anyMatch(at -> at == 0)) {
      return exchange(call, type, 0, _ -> part);
    }
    Object[] parts = new Object[size];
    for (int peer = 0; peer < size; peer++) {
      int length = Contributions.size(data[peer]) / type.bytes;
      parts[peer] = type.newArray(length);
      type.read(data[peer], parts[peer], 0, length);
    }
    return List.of(parts);
  }

  public List<Object> gather(ElementType type, int root, Object own) {
    long word = Collective.GATHER.word(0);
    agreement.refuseIf(word, Arguments.checkRoot(root, size), root);
    agreement.refuseIf(word, Arguments.checkArray(type, own), 0);
    List<Object> parts =
        exchange(
            Collective.GATHER,
            type,
            root,
            peer -> peer == root ? Elements.whole(type, own) : NOTHING);
    return rank == root ? parts : List.of();
  }

  public Object scatter(ElementType type, int root, List<? extends Object> parts) {
    long word = Collective.SCATTER.word(0);
    agreement.refuseIf(word, Arguments.checkRoot(root, size), root);
    if (rank == root) {
      checkParts(word, type, parts);
    } else {
      agreement.refuseIf(word, Arguments.checkPresent(type), 0);
    }
    return exchange(
            Collective.SCATTER,
            type,
            root,
            peer -> rank == root ? Elements.whole(type, parts.get(peer)) : NOTHING)
        .get(root);
  }

  public List<Object> allToAll(ElementType type, List<? extends Object> parts) {
    checkParts(Collective.ALL_TO_ALL.word(0), type, parts);
    List<Object> out = List.copyOf(parts);
    return exchange(Collective.ALL_TO_ALL, type, 0, peer -> Elements.whole(type, out.get(peer)));
  }

  private void checkParts(long word, ElementType type, List<? extends Object> parts) {
    agreement.refuseIf(
        word, Arguments.checkParts(type, parts, size), parts == null ? 0 : parts.size());
  }

  /** Returns how many elements each rank has put into {@code in}. */
  public int[] allToAll(ElementType type, Object out, int[] counts, Object in) {
    Collective call = Collective.ALL_TO_ALL_FLAT;
    agreement.refuseIf(call.word(0), Arguments.checkFlat(type, out, counts, in, size), 0);
    long room = Elements.lengthOf(type, in);
    agreement.sayInPlace(Elements.isFixed(out) && Elements.isFixed(in));
    try {
      int[] got =
          redistribution.announce(
              call.word(0), Arguments.of(type, 0), split(type, out, counts), room);
      int culprit = redistribution.shortRank;
      if (culprit >= 0) {
        long[] its = agreement.max(rank == culprit ? new long[] {room, sum(got)} : new long[2]);
        throw new IllegalArgumentException(
            "%s: rank %s passed room for %s elements, but is sent %s"
                .formatted(call, culprit, its[0], its[1]));
      }
      agreement.afterAgreeing(() -> redistribution.deliver(split(type, in, got)));
      return got;
    } finally {
      redistribution.end();
    }
  }

  private static Elements[] split(ElementType type, Object data, int[] counts) {
    Elements[] parts = new Elements[counts.length];
    long start = 0;
    for (int peer = 0; peer < parts.length; start += counts[peer++]) {
      parts[peer] = counts[peer] == 0 ? NOTHING : Elements.of(type, data, start, counts[peer]);
    }
    return parts;
  }

  private static long sum(int[] counts) {
    return IntStream.of(counts).asLongStream().sum();
  }

  /** Returns a new array from each rank. */
  List<Object> exchange(Collective call, ElementType type, int root, IntFunction<Elements> out) {
    Elements[] parts = new Elements[size];
    Arrays.setAll(parts, out);
    agreement.sayInPlace(false);
    try {
      int[] counts =
          redistribution.announce(call.word(0), Arguments.of(type, root), parts, Long.MAX_VALUE);
      Object[] arrays = allocate(call, type, counts);
      Elements[] in = new Elements[size];
      Arrays.setAll(in, peer -> counts[peer] == 0 ? NOTHING : Elements.whole(type, arrays[peer]));
      redistribution.deliver(in);
      return List.of(arrays);
    } finally {
      redistribution.end();
    }
  }

  /** The ranks vote, since one that could not receive would leave the others sending for ever. */
  private Object[] allocate(Collective call, ElementType type, int[] counts) {
    Object[] arrays = new Object[size];
    if (redistribution.mostElements * type.bytes <= SMALL_RESULT_BYTES) {
      Arrays.setAll(arrays, peer -> type.newArray(counts[peer]));
      return arrays;
    }
    boolean fits = true;
    try {
      Arrays.setAll(arrays, peer -> type.newArray(counts[peer]));
    } catch (OutOfMemoryError _) {
      Arrays.fill(arrays, counts);
      fits = false;
    }
    long culprit = agreement.max(fits ? -1 : rank)[0];
    if (culprit >= 0) {
      throw new AllocationException(
          "%s: the result on rank %s, of %s bytes, is too large for its heap; send less at a time, or raise -Xmx"
              .formatted(
                  call, culprit, agreement.max(rank == culprit ? sum(counts) * type.bytes : 0)[0]));
    }
    return arrays;
  }

  /** After the last collective. */
  public void free() {
    redistribution.free();
  }
}
