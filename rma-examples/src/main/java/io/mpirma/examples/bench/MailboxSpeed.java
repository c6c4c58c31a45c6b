package io.mpirma.examples.bench;

import static io.mpirma.examples.bench.Bench.repeat;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.examples.WordCount;
import io.mpirma.mailbox.Mailbox;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntConsumer;

/** A mailbox beside C's hand-written buckets, and beside one thread that counts words. */
public final class MailboxSpeed {
  /** As {@code baseline.c} has it. */
  private static final int BUCKET = 65_536;

  private record Update(long index, long value) {}

  private final Bench bench;
  private final Communicator world;
  private long state;

  private MailboxSpeed(Bench bench) {
    this.bench = bench;
    this.world = bench.world();
    this.state = bench.rank();
  }

  public static void run(Bench bench) {
    bench.report().table("mailbox", "M/s: millions of messages a second, of all ranks together");
    MailboxSpeed speed = new MailboxSpeed(bench);
    speed.updates(bench.quick() ? 12 : 22);
    speed.words(bench.quick() ? 1_000 : 500_000);
  }

  /** Each rank's block of the table has 2^bits words. */
  private void updates(int bits) {
    long[] table = new long[1 << bits];
    Baseline c = bench.c();
    try (Arena arena = Arena.ofConfined();
        Mailbox<Update> updates =
            Mailbox.open(
                world,
                Codec.of(Update.class),
                (_, _, it) -> table[(int) it.index()] ^= it.value())) {
      MemorySegment own = arena.allocate((long) Long.BYTES << bits, 4096);
      long room = arena.allocate(2L * bench.ranks() * BUCKET * 2 * Long.BYTES, 4096).address();
      IntConsumer ours =
          times -> {
            for (int turn = 0; turn < times; turn++) {
              state = sendBucket(updates, state, bits);
            }
            updates.drain();
          };
      IntConsumer inC =
          times ->
              state = c.call("bucketed_updates", c.comm(), own.address(), room, bits, state, times);
      long first = state;
      ours.accept(3);
      state = first;
      inC.accept(3);
      Bench.check(MemorySegment.ofArray(table).mismatch(own) < 0, "the table differs from C's");

      Samples samples =
          bench.contest("updates").add("ours", ours).add("C", inC).slowToCompile().run();
      bench
          .report()
          .row("update", bench.ranks() * own.byteSize())
          .set("ours M/s", 1e3 * bench.ranks() * BUCKET / samples.nanos("ours"))
          .set("rival M/s", 1e3 * bench.ranks() * BUCKET / samples.nanos("C"))
          .set("time/C", samples.ratio("ours", "C"));
    }
  }

  private long sendBucket(Mailbox<Update> updates, long from, int bits) {
    long length = (long) bench.ranks() << bits;
    long x = from;
    for (int i = 0; i < BUCKET; i++) {
      x = x * 6364136223846793005L + 1442695040888963407L;
      long index = Math.unsignedMultiplyHigh(x, length);
      updates.send((int) (index >> bits), new Update(index & ((1L << bits) - 1), x));
    }
    return x;
  }

  /** Both make each word's string anew, as a reader of text does, so that no hash is cached. */
  private void words(int count) {
    byte[][] words =
        WordCount.generate(count).stream()
            .map(word -> word.getBytes(StandardCharsets.ISO_8859_1))
            .toArray(byte[][]::new);
    int ranks = bench.ranks();
    Map<String, Long> own = new HashMap<>();
    Map<String, Long> all = new HashMap<>();
    try (Mailbox<String> mailbox =
        Mailbox.open(
            world, Codec.of(String.class), (_, _, word) -> own.merge(word, 1L, Long::sum))) {
      Runnable ours =
          () -> {
            own.clear();
            for (int i = count / ranks * bench.rank(), end = i + count / ranks; i < end; i++) {
              String word = new String(words[i], StandardCharsets.ISO_8859_1);
              mailbox.send(
                  (int) Math.unsignedMultiplyHigh(word.hashCode() * 0x9e3779b97f4a7c15L, ranks),
                  word);
            }
            mailbox.drain();
          };
      Runnable serial =
          () -> {
            all.clear();
            for (int i = 0; i < count / ranks * ranks; i++) {
              all.merge(new String(words[i], StandardCharsets.ISO_8859_1), 1L, Long::sum);
            }
          };
      Samples samples =
          bench
              .contest("words")
              .add("ours", repeat(ours))
              .add("serial", bench.alone(repeat(serial)))
              .slowToCompile()
              .run();
      serial.run();
      Bench.check(all.entrySet().containsAll(own.entrySet()), "a word's count");
      Bench.check(world.allReduce(own.size(), Reduction.SUM) == all.size(), "the words");
      bench
          .report()
          .row("words", 0)
          .set("ours M/s", 1e3 * count / samples.nanos("ours"))
          .set("rival M/s", 1e3 * count / samples.nanos("serial"))
          .set("time/one thread", samples.ratio("ours", "serial"));
    }
  }
}
