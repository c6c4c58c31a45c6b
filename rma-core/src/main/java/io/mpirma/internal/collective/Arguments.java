package io.mpirma.internal.collective;

import io.mpirma.RankException;
import io.mpirma.Reduction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A collective's arguments as one word, which travels with its data. From the top bit down: what is
 * wrong with them (3 bits), the reduction (3), the type (4), the root (22) and the length (32).
 */
@SuppressWarnings("EnumOrdinal") // The word lives for one exchange between ranks of one job.
final class Arguments {
  /** What a rank can see by itself. The length's place then holds the wrong number. */
  private enum Fault {
    NONE,
    NULL,
    CARRIER,
    BITWISE,
    ROOT,
    PARTS
  }

  private static final int FAULT = 61;
  private static final int REDUCTION = 58;
  private static final int TYPE = 54;
  private static final int ROOT = 32;

  private Arguments() {}

  static long of(ElementType type, int root, int length) {
    return (long) type.ordinal() << TYPE | (long) root << ROOT | length;
  }

  static long ofReduction(ElementType type, int length, @Nullable Reduction reduction) {
    if (reduction == null) {
      return faulty(Fault.NULL, 0);
    }
    long word = (long) reduction.ordinal() << REDUCTION | of(type, 0, length);
    return type.isFloating() && Arithmetic.isBitwise(reduction)
        ? word | faulty(Fault.BITWISE, 0)
        : word;
  }

  private static long faulty(Fault fault, int number) {
    return (long) fault.ordinal() << FAULT | Integer.toUnsignedLong(number);
  }

  /** The word for what is wrong with an array, or 0. */
  static long check(@Nullable ElementType type, @Nullable Object array) {
    if (type == null || array == null) {
      return faulty(Fault.NULL, 0);
    }
    return type.isCarriedBy(array) ? 0 : faulty(Fault.CARRIER, 0) | of(type, 0, 0);
  }

  /** The word for what is wrong with a root, or 0. */
  static long checkRoot(int root, int ranks) {
    return root >= 0 && root < ranks ? 0 : faulty(Fault.ROOT, root);
  }

  /** The word for what is wrong with a list of one array for each rank, or 0. */
  static long checkParts(ElementType type, @Nullable List<?> parts, int ranks) {
    if (parts == null || parts.size() != ranks) {
      return parts == null ? faulty(Fault.NULL, 0) : faulty(Fault.PARTS, parts.size());
    }
    long fault = 0;
    for (Object part : parts) {
      fault = Math.max(fault, check(type, part));
    }
    return fault;
  }

  static boolean isFaulty(long word) {
    return word >>> FAULT != 0;
  }

  /** Given the words of all ranks, of which one is faulty or differs. */
  static RuntimeException refusal(Collective call, long[] words, String suffix) {
    for (int rank = 0; rank < words.length; rank++) {
      if (isFaulty(words[rank])) {
        return refusal(call + ": rank " + rank + " passed ", words[rank], words.length, suffix);
      }
    }
    Map<Long, Integer> votes = new HashMap<>();
    LongStream.of(words).forEach(word -> votes.merge(word, 1, Integer::sum));
    int usual = 0;
    for (int rank = 0; rank < words.length; rank++) {
      usual =
          votes.getOrDefault(words[rank], 0) > votes.getOrDefault(words[usual], 0) ? rank : usual;
    }
    int odd = 0;
    while (words[odd] == words[usual]) {
      odd++;
    }
    List<String> wrong = new ArrayList<>(describe(words[odd]));
    List<String> right = new ArrayList<>(describe(words[usual]));
    wrong.removeAll(right);
    right.removeAll(describe(words[odd]));
    return new IllegalArgumentException(
        "%s: rank %d passed %s, but rank %d %s; every rank must pass the same"
                .formatted(
                    call, odd, String.join(" and ", wrong), usual, String.join(" and ", right))
            + suffix);
  }

  private static RuntimeException refusal(String passed, long word, int ranks, String suffix) {
    Fault fault = Fault.values()[(int) (word >>> FAULT)];
    String message =
        passed
            + switch (fault) {
              case NONE, NULL -> "null";
              case CARRIER -> "an array that does not carry " + type(word);
              case BITWISE -> reduction(word) + ", which is for integers, with " + type(word);
              case ROOT ->
                  "root " + (int) word + ", but the communicator has ranks 0 to " + (ranks - 1);
              case PARTS ->
                  (int) word + " arrays; it needs one for each of the " + ranks + " ranks";
            }
            + suffix;
    return fault == Fault.ROOT ? new RankException(message) : new IllegalArgumentException(message);
  }

  private static List<String> describe(long word) {
    return List.of(
        "type " + type(word),
        "root " + field(word, ROOT, TYPE),
        "length " + (int) word,
        "reduction " + reduction(word));
  }

  private static ElementType type(long word) {
    return ElementType.values()[field(word, TYPE, REDUCTION)];
  }

  private static Reduction reduction(long word) {
    return Reduction.values()[field(word, REDUCTION, FAULT)];
  }

  private static int field(long word, int from, int to) {
    return (int) (word >>> from) & ((1 << (to - from)) - 1);
  }
}
