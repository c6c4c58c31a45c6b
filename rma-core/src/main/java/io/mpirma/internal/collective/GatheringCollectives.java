package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.AllocationException;
import io.mpirma.internal.collective.BulkTransfer.Part;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * {@code gather}, {@code allGather} and {@code allToAll}, whose results are new arrays. If every
 * rank's data is short it travels with the first round; else each pair of ranks exchanges its own.
 */
public final class GatheringCollectives {
  private final Agreement agreement;
  private final Contributions contributions;
  private final int rank;
  private final int size;

  public GatheringCollectives(Agreement agreement) {
    this.agreement = agreement;
    this.contributions = agreement.contributions;
    this.rank = agreement.rank;
    this.size = agreement.size;
  }

  public long[] allGather(long value) {
    ALL.set(JAVA_LONG_UNALIGNED, contributions.start(Long.BYTES), value);
    agreement.agree(Collective.ALL_GATHER.word(0), 0, contributions);
    long[] all = contributions.byRank();
    Arrays.setAll(all, peer -> ALL.get(JAVA_LONG_UNALIGNED, all[peer]));
    return all;
  }

  public List<Object> allGather(ElementType type, Object own) {
    return gather(Collective.ALL_GATHER_ARRAYS, type, 0, own, _ -> true);
  }

  public List<Object> gather(ElementType type, int root, Object own) {
    agreement.refuseIf(Collective.GATHER.word(0), Arguments.checkRoot(root, size));
    return gather(Collective.GATHER, type, root, own, peer -> peer == root);
  }

  private List<Object> gather(
      Collective call, ElementType type, int root, Object own, IntPredicate receives) {
    agreement.refuseIf(call.word(0), Arguments.check(type, own));
    int length = Array.getLength(own);
    if (type.bytesOf(own) <= contributions.share) {
      type.write(own, 0, length, contributions.start(length * type.bytes));
    } else {
      contributions.startApart(length);
    }
    agreement.agree(call.word(0), Arguments.of(type, root, 0), contributions);
    long[] data = contributions.byRank();
    int[] lengths = new int[receives.test(rank) ? size : 0];
    Arrays.setAll(lengths, peer -> Contributions.length(data[peer], type));
    if (Contributions.isAnyApart(data)) {
      return exchange(
          call, type, peer -> receives.test(peer) ? Part.whole(peer, own) : Part.NONE, lengths);
    }
    Object[] parts = new Object[lengths.length];
    Arrays.setAll(parts, peer -> read(type, data[peer], lengths[peer]));
    return List.of(parts);
  }

  /** A rank's short data is where each rank's array ends, in elements, and then those arrays. */
  public List<Object> allToAll(ElementType type, List<? extends Object> parts) {
    long word = Collective.ALL_TO_ALL.word(0);
    agreement.refuseIf(word, Arguments.checkParts(type, parts, size));
    List<Object> out = List.copyOf(parts);
    pack(type, out);
    agreement.agree(word, Arguments.of(type, 0, 0), contributions);
    long[] data = contributions.byRank();
    if (Contributions.isAnyApart(data)) {
      return exchange(
          Collective.ALL_TO_ALL,
          type,
          peer -> Part.whole(peer, out.get(peer)),
          exchangeLengths(out));
    }
    Object[] in = new Object[size];
    Arrays.setAll(in, peer -> peer == rank ? copy(out.get(rank)) : unpack(type, data[peer]));
    return List.of(in);
  }

  private void pack(ElementType type, List<Object> out) {
    long bytes = (long) size * Integer.BYTES - type.bytesOf(out.get(rank));
    for (Object part : out) {
      bytes += type.bytesOf(part);
    }
    // A long part for oneself does not travel, but the ranks must learn whether its copy fits.
    if (bytes > contributions.share || type.bytesOf(out.get(rank)) > BulkTransfer.BLOCK_BYTES) {
      contributions.startApart(0);
      return;
    }
    long ends = contributions.start((int) bytes);
    for (int peer = 0, end = 0; peer < size; peer++) {
      int length = peer == rank ? 0 : Array.getLength(out.get(peer));
      type.write(out.get(peer), 0, length, element(type, ends, end));
      end += length;
      ALL.set(JAVA_INT_UNALIGNED, ends + (long) peer * Integer.BYTES, end);
    }
  }

  private Object unpack(ElementType type, long ends) {
    long own = ends + (long) rank * Integer.BYTES;
    int start = rank == 0 ? 0 : ALL.get(JAVA_INT_UNALIGNED, own - Integer.BYTES);
    return read(type, element(type, ends, start), ALL.get(JAVA_INT_UNALIGNED, own) - start);
  }

  private long element(ElementType type, long ends, int index) {
    return ends + (long) size * Integer.BYTES + (long) index * type.bytes;
  }

  private int[] exchangeLengths(List<Object> out) {
    int[] sent = out.stream().mapToInt(Array::getLength).toArray();
    int[] lengths = sent.clone();
    pairwise(
        ElementType.INT32,
        peer -> new Part(peer, sent, peer, peer + 1),
        peer -> new Part(peer, lengths, peer, peer + 1));
    return lengths;
  }

  /** With no {@code lengths}, this rank only sends. */
  private List<Object> exchange(
      Collective call, ElementType type, IntFunction<Part> out, int[] lengths) {
    List<Object> in = allocate(call, type, out.apply(rank).array(), lengths);
    pairwise(type, out, peer -> in.isEmpty() ? Part.NONE : Part.whole(peer, in.get(peer)));

    return in;
  }

  private void pairwise(ElementType type, IntFunction<Part> out, IntFunction<Part> in) {
    for (int step = 1; step < size; step++) {
      BulkTransfer.run(
          agreement,
          type,
          out.apply((rank + step) % size),
          in.apply((rank + size - step) % size),
          null);
    }
  }

  /** The ranks vote, since one that could not receive would leave the others sending for ever. */
  private List<Object> allocate(Collective call, ElementType type, Object own, int[] lengths) {
    List<Object> arrays;
    try {
      arrays =
          IntStream.range(0, lengths.length)
              .mapToObj(peer -> peer == rank ? copy(own) : type.newArray(lengths[peer]))
              .toList();
    } catch (OutOfMemoryError _) {
      arrays = List.of();
    }
    boolean fits = arrays.size() == lengths.length;
    long culprit = agreement.max(fits ? -1 : rank)[0];
    if (culprit >= 0) {
      long bytes =
          agreement
              .max(rank == culprit ? IntStream.of(lengths).asLongStream().sum() * type.bytes : 0)[
              0];
      throw new AllocationException(
          "%s: the result on rank %d, of %d bytes, is too large for its heap; send less at a time, or raise -Xmx"
              .formatted(call, culprit, bytes));
    }
    return arrays;
  }

  private static Object read(ElementType type, long from, int length) {
    Object array = type.newArray(length);
    type.read(from, array, 0, length);
    return array;
  }

  /** Unlike a new array, a clone is not zeroed first. */
  private static Object copy(Object array) {
    return switch (array) {
      case double[] doubles -> doubles.clone();
      case long[] longs -> longs.clone();
      case int[] ints -> ints.clone();
      case float[] floats -> floats.clone();
      case short[] shorts -> shorts.clone();
      default -> ((byte[]) array).clone();
    };
  }
}
