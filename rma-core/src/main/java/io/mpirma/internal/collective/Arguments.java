package io.mpirma.internal.collective;

import io.mpirma.RankException;
import io.mpirma.Reduction;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A collective's arguments as one word, which travels with its data beside their length. From the
 * top down: what is wrong with them, the reduction and the type, each in a byte, and the root.
 */
@SuppressWarnings("EnumOrdinal") // The word lives for one exchange between ranks of one job.
public final class Arguments {
  /** What a rank can see by itself. The length's place then holds the number that shows it. */
  private enum Fault {
    NONE,
    NULL,
    CARRIER,
    BITWISE,
    ROOT,
    PARTS,
    SLICE,
    PART_ELEMENT,
    READ_ONLY,
    CLOSED,
    CONFINED,
    CONFINED_AND_WRITTEN_LATER,
    COUNTS,
    OVERLAP
  }

  private static final int FAULT = 48;
  private static final int REDUCTION = 40;
  private static final int TYPE = 32;

  /** In the place of a reduction: the length is a codec's shape. */
  private static final long BY_CODEC = 0x80L << REDUCTION;

  private Arguments() {}

  static long ofCodec(int root) {
    return BY_CODEC | root;
  }

  static long of(ElementType type, int root) {
    return (long) type.ordinal() << TYPE | root;
  }

  static long ofReduction(ElementType type, int root, @Nullable Reduction reduction) {
    if (reduction == null) {
      return faulty(Fault.NULL);
    }
    long word = (long) reduction.ordinal() << REDUCTION | of(type, root);
    return type.isFloating() && Arithmetic.isBitwise(reduction)
        ? word | faulty(Fault.BITWISE)
        : word;
  }

  private static long faulty(Fault fault) {
    return (long) fault.ordinal() << FAULT;
  }

  // Each check gives the word for what is wrong, or 0.

  static long checkPresent(@Nullable Object argument) {
    return argument == null ? faulty(Fault.NULL) : 0;
  }

  static long checkArray(@Nullable ElementType type, @Nullable Object array) {
    if (type == null || array == null) {
      return faulty(Fault.NULL);
    }
    return type.isCarriedBy(array) ? 0 : faulty(Fault.CARRIER) | of(type, 0);
  }

  /** Of an array or a segment, on the thread that passed it. */
  public static long check(@Nullable ElementType type, @Nullable Object data, boolean written) {

    if (type == null || !(data instanceof MemorySegment segment)) {
      return checkArray(type, data);
    }
    if (segment.byteSize() % type.bytes != 0) {
      return faulty(Fault.PART_ELEMENT) | of(type, 0);
    } else if (written && segment.isReadOnly()) {
      return faulty(Fault.READ_ONLY);
    } else if (!segment.scope().isAlive()) {
      return faulty(Fault.CLOSED);
    }
    return segment.isAccessibleBy(Thread.currentThread()) ? 0 : faulty(Fault.CONFINED);
  }

  /** Of a segment that another thread will write. */
  public static long checkWrittenLater(@Nullable ElementType type, MemorySegment segment) {
    long fault = check(type, segment, true);
    return fault == 0 && Loan.isConfined(segment)
        ? faulty(Fault.CONFINED_AND_WRITTEN_LATER)
        : fault;
  }

  static long checkSlice(long offset, long count, long length) {
    return (offset | count) < 0 || offset > length - count ? faulty(Fault.SLICE) : 0;
  }

  static long checkRoot(int root, int ranks) {
    return root >= 0 && root < ranks ? 0 : faulty(Fault.ROOT);
  }

  /** Of a list of one array for each rank. */
  static long checkParts(ElementType type, @Nullable List<?> parts, int ranks) {
    if (parts == null || parts.size() != ranks) {
      return faulty(parts == null ? Fault.NULL : Fault.PARTS);
    }
    long fault = 0;
    for (Object part : parts) {
      fault = Math.max(fault, checkArray(type, part));
    }
    return fault;
  }

  /** Of an array or a segment that holds a part for each rank, and one to receive into. */
  static long checkFlat(
      ElementType type, Object out, int @Nullable [] counts, Object in, int ranks) {
    long fault = Math.max(check(type, out, false), check(type, in, true));
    if (fault != 0 || counts == null) {
      return Math.max(fault, faulty(Fault.NULL));
    }
    long total = 0;
    int signs = 0;
    for (int count : counts) {
      total += count;
      signs |= count;
    }
    if (counts.length != ranks || signs < 0 || total > Elements.lengthOf(type, out)) {
      return faulty(Fault.COUNTS);
    }
    return overlap(out, in) || in.equals(counts) ? faulty(Fault.OVERLAP) : 0;
  }

  private static boolean overlap(Object out, Object in) {
    if (out instanceof MemorySegment from && in instanceof MemorySegment to) {
      return from.asOverlappingSlice(to).isPresent();
    }
    return out.equals(in) && Array.getLength(in) > 0;
  }

  static boolean isFaulty(long word) {
    return word >>> FAULT != 0;
  }

  /** Given the words and lengths of all ranks, of which one is faulty or differs. */
  static RuntimeException refusal(Collective call, long[] words, long[] lengths, String suffix) {
    List<List<String>> all = new ArrayList<>();
    for (int rank = 0; rank < words.length; rank++) {
      long word = words[rank];
      if (isFaulty(word)) {
        Fault fault = Fault.values()[(int) (word >>> FAULT)];
        String message =
            call
                + ": rank "
                + rank
                + " passed "
                + describe(fault, word, lengths[rank], words.length)
                + suffix;
        return fault == Fault.ROOT
            ? new RankException(message)
            : new IllegalArgumentException(message);
      }
      all.add(
          (word & BY_CODEC) != 0
              ? List.of("root " + (int) word, "a codec of shape %016x".formatted(lengths[rank]))
              : List.of(
                  "type " + type(word),
                  "root " + (int) word,
                  "length " + lengths[rank],
                  "reduction " + reduction(word)));
    }
    Map<List<String>, Integer> votes = new HashMap<>();
    all.forEach(it -> votes.merge(it, 1, Integer::sum));
    int usual = 0;
    for (int rank = 0; rank < words.length; rank++) {
      usual =
          votes.getOrDefault(all.get(rank), 0) > votes.getOrDefault(all.get(usual), 0)
              ? rank
              : usual;
    }
    int odd = 0;
    while (all.get(odd).equals(all.get(usual))) {
      odd++;
    }
    List<String> wrong = new ArrayList<>(all.get(odd));
    List<String> right = new ArrayList<>(all.get(usual));
    wrong.removeAll(right);
    right.removeAll(all.get(odd));
    return new IllegalArgumentException(
        "%s: rank %s passed %s, but rank %s %s; every rank must pass the same%s"
            .formatted(
                call,
                odd,
                String.join(" and ", wrong),
                usual,
                String.join(" and ", right),
                suffix));
  }

  private static String describe(Fault fault, long word, long number, int ranks) {
    return switch (fault) {
      case NONE, NULL -> "null";
      case CARRIER -> "an array that does not carry " + type(word);
      case BITWISE -> reduction(word) + ", which is for integers, with " + type(word);
      case ROOT -> "root " + number + ", but the communicator has ranks 0 to " + (ranks - 1);
      case PARTS -> number + " arrays; it needs one for each of the " + ranks + " ranks";
      case SLICE -> "an offset and a count that do not fit its array of " + number;
      case PART_ELEMENT -> "a segment that is not whole elements of " + type(word);
      case READ_ONLY -> "a read-only segment";
      case CLOSED -> "a segment whose arena is closed";
      case CONFINED -> "a segment confined to another thread";
      case CONFINED_AND_WRITTEN_LATER -> Loan.CONFINED;
      case COUNTS ->
          "bad counts; it needs one of 0 or more for each of the "
              + ranks
              + " ranks, within its array";
      case OVERLAP -> "buffers that overlap";
    };
  }

  private static ElementType type(long word) {
    return ElementType.values()[(int) (word >>> TYPE) & 0xff];
  }

  private static Reduction reduction(long word) {
    return Reduction.values()[(int) (word >>> REDUCTION) & 0xff];
  }
}
