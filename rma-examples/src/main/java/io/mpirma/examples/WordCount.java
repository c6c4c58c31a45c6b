package io.mpirma.examples;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.mailbox.Mailbox;
import java.lang.foreign.MemorySegment;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.text.Normalizer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The most frequent words of some texts. Each rank reads its own bytes, and each word has an owner.
 */
public final class WordCount {
  private static final Pattern WORD = Pattern.compile("\\p{L}[\\p{L}\\p{M}]*");
  private static final int PIECE_BYTES = 1 << 20;
  private static final int SHOWN = 10;

  private record Count(String word, long times) {}

  private WordCount() {}

  /** The texts are UTF-8, and the same on every rank. Returns whether the result is right. */
  public static boolean run(Communicator world, List<MemorySegment> texts)
      throws CharacterCodingException {
    Map<String, Long> own = new HashMap<>();
    try (Mailbox<String> words =
        Mailbox.open(
            world, Codec.of(String.class), (_, _, word) -> own.merge(word, 1L, Long::sum))) {
      for (MemorySegment text : texts) {
        long share = Math.ceilDiv(text.byteSize(), world.size());
        read(
            text,
            share * world.rank(),
            share * (world.rank() + 1),
            word -> words.send(Math.floorMod(word.hashCode(), world.size()), word));
      }
      words.drain();
    }
    List<Count> top =
        world.allReduce(
            Codec.listOf(Codec.of(Count.class)),
            mostFrequent(own),
            (a, b) -> mostFrequent(Stream.concat(a.stream(), b.stream())));
    if (world.rank() != 0) {
      return true;
    }
    Map<String, Long> serial = new HashMap<>();
    for (MemorySegment text : texts) {
      read(text, 0, text.byteSize(), word -> serial.merge(word, 1L, Long::sum));
    }
    top.forEach(it -> System.out.printf("%,12d %s%n", it.times(), it.word()));
    boolean right = top.equals(mostFrequent(serial));
    System.out.println(right ? "equal to the serial result" : "WRONG");
    return right;
  }

  /** Both ends move on to the next white space, so that no word or letter is cut. */
  private static void read(MemorySegment text, long from, long to, Consumer<String> action)
      throws CharacterCodingException {
    for (long start = nextSpace(text, from), end; start < nextSpace(text, to); start = end) {
      end = nextSpace(text, Math.min(to, start + PIECE_BYTES));
      CharSequence piece =
          StandardCharsets.UTF_8
              .newDecoder()
              .decode(text.asSlice(start, end - start).asByteBuffer());
      WORD.matcher(Normalizer.normalize(piece, Normalizer.Form.NFC))
          .results()
          .forEach(word -> action.accept(word.group().toLowerCase(Locale.ROOT)));
    }
  }

  private static long nextSpace(MemorySegment text, long from) {
    long at = Math.min(from, text.byteSize());
    while (at > 0 && at < text.byteSize() && (text.get(JAVA_BYTE, at) & 0xff) > ' ') {
      at++;
    }
    return at;
  }

  private static List<Count> mostFrequent(Map<String, Long> counts) {
    return mostFrequent(
        counts.entrySet().stream().map(it -> new Count(it.getKey(), it.getValue())));
  }

  private static List<Count> mostFrequent(Stream<Count> counts) {
    return counts
        .sorted(Comparator.comparingLong(Count::times).reversed().thenComparing(Count::word))
        .limit(SHOWN)
        .toList();
  }

  /** Made-up words, of which a few are common and most are rare. */
  public static List<String> generate(int count) {
    SplittableRandom random = new SplittableRandom(1);
    return IntStream.range(0, count)
        .mapToObj(_ -> Integer.toString(7919 * (int) Math.pow(50_000, random.nextDouble()), 26))
        .map(digits -> digits.chars().map(c -> c <= '9' ? c - '0' + 'q' : c))
        .map(letters -> letters.mapToObj(Character::toString).collect(Collectors.joining()))
        .toList();
  }
}
