package io.mpirma.tests.collective;

import static io.mpirma.Reduction.SUM;
import static io.mpirma.RmaElement.FLOAT64;
import static io.mpirma.RmaElement.INT64;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Communicator;
import io.mpirma.RankException;
import io.mpirma.Reduction;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Slices, segments, the rooted and flat collectives, and the engine's reduction. */
class FormsTest {
  /** In longs: around a round's payload, the size that makes a ring, a slot and a block. */
  private static final int[] LENGTHS = {0, 1, 1_919, 1_920, 1_921, 4_096, 16_385, 131_073};

  private static long[] ramp(int length, long factor) {
    long[] values = new long[length];
    for (int i = 0; i < length; i++) {
      values[i] = (i + 1) * factor;
    }
    return values;
  }

  /** With {@code margin} elements before, and one after. */
  private static long[] padded(int margin, long[] values) {
    long[] all = new long[margin + values.length + 1];
    Arrays.fill(all, -1 - margin);
    System.arraycopy(values, 0, all, margin, values.length);
    return all;
  }

  private static void assertSame(String what, long[] actual, long[] expected) {
    assertThat(Arrays.mismatch(actual, expected))
        .as("first wrong element of %s, of %d", what, expected.length)
        .isNegative();
  }

  private static long sumOfFactors(Communicator comm) {
    return comm.size() * (comm.size() + 1L) / 2;
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void eachIsRightAmongFiveRanks() {
    eachIsRightAtEverySize(5);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  @Tag(Setup.MATRIX)
  void eachIsRightAtEverySize(int ranks) {
    Ranks.run(
        ranks,
        world ->
            Links.onEach(
                world,
                comm -> {
                  for (int length : LENGTHS) {
                    slicesLeaveTheRestAlone(comm, length);
                    segmentsAreLikeArrays(comm, length);
                    reduceWritesOnlyOnTheRoot(comm, length);
                  }
                  int inARound = 1_920 / ranks;
                  for (int length : new int[] {0, 1, inARound - 1, 4_095, 33_000}) {
                    unevenPartsArrive(comm, length);
                  }
                  scansStartWithTheIdentity(comm);
                }));
  }

  private static void slicesLeaveTheRestAlone(Communicator comm, int length) {
    int me = comm.rank();
    long[] values = padded(me, ramp(length, me + 1));
    comm.allReduce(INT64, values, me, length, SUM);
    assertSame("allReduce", values, padded(me, ramp(length, sumOfFactors(comm))));
    values = padded(me, ramp(length, me + 1));
    comm.broadcast(INT64, comm.size() - 1, values, me, length);
    assertSame("broadcast", values, padded(me, ramp(length, comm.size())));
  }

  /** A rounded sum, so that another order of adding would show. */
  private static void segmentsAreLikeArrays(Communicator comm, int length) {
    double[] values = new SplittableRandom(comm.rank()).doubles(length).toArray();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment segment = arena.allocate(8L * length + 1).asSlice(1);
      segment.copyFrom(MemorySegment.ofArray(values));
      comm.allReduce(FLOAT64, segment, SUM);
      comm.allReduce(FLOAT64, values, SUM);
      assertThat(segment.mismatch(MemorySegment.ofArray(values))).isNegative();
      assertThat(comm.allGather(Arrays.hashCode(values))).containsOnly(Arrays.hashCode(values));

      int root = comm.size() / 2;
      comm.broadcast(
          FLOAT64, root, comm.rank() == root ? segment.asReadOnly() : segment.fill((byte) 0));
      assertThat(segment.mismatch(MemorySegment.ofArray(values))).isNegative();
    }
  }

  private static void reduceWritesOnlyOnTheRoot(Communicator comm, int length) {
    int root = length % comm.size();
    long[] values = ramp(length, comm.rank() + 1);
    comm.reduce(INT64, root, values, SUM);
    assertSame(
        "reduce", values, ramp(length, comm.rank() == root ? sumOfFactors(comm) : comm.rank() + 1));
  }

  private static long[] part(int from, int to, int length) {
    return ramp((from + 2 * to) % 4 == 3 ? 0 : length + (from + to) % 3, 10L * from + to + 1);
  }

  private static void unevenPartsArrive(Communicator comm, int length) {
    int me = comm.rank();
    List<long[]> mine =
        IntStream.range(0, comm.size()).mapToObj(to -> part(me, to, length)).toList();
    List<long[]> theirs =
        IntStream.range(0, comm.size()).mapToObj(from -> part(from, me, length)).toList();
    long[] expected = padded(0, flat(theirs));
    long[] in = new long[expected.length];
    Arrays.fill(in, -1);
    assertThat(comm.allToAll(INT64, padded(0, flat(mine)), lengths(mine), in))
        .isEqualTo(lengths(theirs));
    assertSame("allToAll", in, expected);

    int root = comm.size() - 1;
    assertSame(
        "scatter", comm.scatter(INT64, root, me == root ? mine : List.of()), theirs.get(root));
  }

  private static long[] flat(List<long[]> parts) {
    return parts.stream().flatMapToLong(LongStream::of).toArray();
  }

  private static int[] lengths(List<long[]> parts) {
    return parts.stream().mapToInt(part -> part.length).toArray();
  }

  private static void scansStartWithTheIdentity(Communicator comm) {
    long me = comm.rank();
    assertThat(comm.exclusiveScan(me + 1, SUM)).isEqualTo(me * (me + 1) / 2);
    assertThat(comm.exclusiveScan(-me, Reduction.MAX)).isEqualTo(me == 0 ? Long.MIN_VALUE : 0);
    assertThat(comm.exclusiveScan(~(1L << me), Reduction.AND)).isEqualTo(-1L << me);
    assertThat(comm.exclusiveScan(0.5, SUM)).isEqualTo(0.5 * comm.rank());
    assertThat(comm.exclusiveScan(-1.0 - comm.rank(), Reduction.MIN))
        .isEqualTo(me == 0 ? Double.POSITIVE_INFINITY : -1.0 * comm.rank());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  @Tag(Setup.MATRIX)
  void anEnginesReductionsRunBesideBlockingOnes(int ranks) {
    Ranks.run(
        ranks,
        world -> {
          int me = world.rank();
          try (Arena arena = Arena.ofShared();
              ProgressEngine engine = ProgressEngine.start(world)) {
            List<Runnable> checks = new ArrayList<>();
            for (int length : LENGTHS) {
              long[] sum = ramp(length, sumOfFactors(world));
              long[] slice = padded(me, ramp(length, me + 1));
              MemorySegment segment =
                  (length % 2 == 0 ? arena : Arena.ofAuto())
                      .allocateFrom(JAVA_LONG, ramp(length, me + 1));
              CompletableFuture<?> first = engine.allReduce(INT64, slice, me, length, SUM);
              CompletableFuture<?> second = engine.allReduce(INT64, segment, SUM);
              checks.add(
                  () -> {
                    CompletableFuture.allOf(first, second).join();
                    assertSame("a slice", slice, padded(me, sum));
                    assertSame("a segment", segment.toArray(JAVA_LONG), sum);
                  });
            }
            slicesLeaveTheRestAlone(world, 20_000);
            checks.reversed().forEach(Runnable::run);

            // Rank 0 is alone in it until the others have passed a barrier with it.
            long[] one = {1};
            if (me > 0) {
              world.barrier();
            }
            CompletableFuture<?> late = engine.allReduce(INT64, one, 0, 1, SUM);
            if (me == 0) {
              world.barrier();
            }
            late.join();
            assertThat(one).containsExactly(ranks);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 6_000})
  @SuppressWarnings("MustBeClosedChecker") // Only a thread that has ended could close one arena.
  void aWrongArgumentThrowsOnEveryRankAndWritesNothing(int length) {
    Ranks.run(
        3,
        world -> {
          boolean odd = world.rank() == 1;
          long[] values = ramp(length, 1);
          long[] in = new long[length];
          int[] counts = {length / 3, length / 3, length / 3};
          MemorySegment segment = Arena.ofAuto().allocateFrom(JAVA_LONG, values);
          MemorySegment closed;
          try (Arena arena = Arena.ofConfined()) {
            closed = arena.allocate(JAVA_LONG, length);
          }
          MemorySegment foreign =
              CompletableFuture.supplyAsync(
                      () -> Arena.ofConfined().allocate(JAVA_LONG, length),
                      Thread::startVirtualThread)
                  .join();
          Map<String, MemorySegment> segments = new LinkedHashMap<>();
          segments.put("a read-only segment", segment.asReadOnly());
          segments.put("a segment whose arena is closed", closed);
          segments.put("a segment confined to another thread", foreign);
          segments.put("a segment that is not whole elements", segment.asSlice(1));
          segments.put("length " + (length - 1), segment.asSlice(8));
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            segments.forEach(
                (cause, wrong) -> {
                  MemorySegment own = odd ? wrong : segment;
                  assertRefused(cause, () -> world.allReduce(INT64, own, SUM));
                  assertRefused(cause, () -> world.broadcast(INT64, 0, own));
                  assertFails(cause, engine.allReduce(INT64, own, SUM));
                });
            assertFails("an offset", engine.allReduce(INT64, values, odd ? 1 : 0, length, SUM));
            assertRefused(
                "an offset", () -> world.allReduce(INT64, values, odd ? -1 : 0, length, SUM));
            assertRefused(
                "an offset",
                () -> world.broadcast(INT64, 0, values, 1, odd ? Integer.MAX_VALUE : 1));
            assertRefused("root 1", () -> world.reduce(INT64, odd ? 1 : 0, values, SUM));
            assertRefused("reduction MIN", () -> world.exclusiveScan(1, odd ? Reduction.MIN : SUM));
            assertRefused("2 arrays", () -> world.scatter(INT64, 1, List.of(values, values)));
            assertRefused(
                "room for",
                () -> world.allToAll(INT64, values, counts, odd ? new long[length - 1] : in));
            assertRefused(
                "buffers that overlap",
                () -> world.allToAll(INT64, values, counts, odd ? values : in));
            for (int[] wrong :
                List.of(new int[2], new int[] {1, -1, 1}, new int[] {length, 0, 1})) {
              assertRefused(
                  "bad counts", () -> world.allToAll(INT64, values, odd ? wrong : counts, in));
            }
            assertThatThrownBy(() -> world.reduce(INT64, odd ? 3 : 0, values, SUM))
                .isInstanceOf(RankException.class);

            assertSame("the array", values, ramp(length, 1));
            assertSame("the segment", segment.toArray(JAVA_LONG), values);
            assertSame("the room", in, new long[length]);
            engine.allReduce(INT64, segment, SUM).join();
            world.allReduce(INT64, values, SUM);
            assertSame("a later sum", values, ramp(length, 3));
            assertSame("the engine's", segment.toArray(JAVA_LONG), values);
          }
        });
  }

  private static void assertRefused(String cause, Runnable call) {
    assertThatIllegalArgumentException()
        .isThrownBy(call::run)
        .withMessageContaining("rank 1 passed " + cause);
  }

  private static void assertFails(String cause, CompletableFuture<?> future) {
    assertThatThrownBy(future::join)
        .hasCauseInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("rank 1 passed " + cause);
  }

  @Test
  @Tag(Setup.EXHAUSTIVE)
  void aSegmentAboveTwoGibibytesIsReducedAndBroadcast() {
    long length = (1L << 28) + 3;
    Ranks.run(
        2,
        world -> {
          long[] marks = {0, (1L << 27) + 1, (1L << 28) - 1, 1L << 28, length - 1};
          try (Arena arena = Arena.ofConfined()) {
            MemorySegment all = arena.allocate(JAVA_LONG, length);
            LongStream.of(marks)
                .forEach(at -> all.setAtIndex(JAVA_LONG, at, (at + 1) << world.rank()));
            world.allReduce(INT64, all, SUM);
            all.setAtIndex(JAVA_LONG, length - 2, world.rank());
            world.broadcast(INT64, 1, all);
            LongStream.of(marks)
                .forEach(at -> assertThat(all.getAtIndex(JAVA_LONG, at)).isEqualTo(3 * (at + 1)));
            assertThat(all.getAtIndex(JAVA_LONG, length - 2)).isOne();
          }
        });
  }
}
