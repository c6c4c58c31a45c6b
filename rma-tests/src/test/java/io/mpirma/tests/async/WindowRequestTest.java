package io.mpirma.tests.async;

import static io.mpirma.tests.rig.Elements.array;
import static io.mpirma.tests.rig.Elements.bits;
import static io.mpirma.tests.rig.Elements.numbers;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.async.ProgressEngine;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.CCompiler;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.OnEachPath;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Run;
import io.mpirma.tests.rig.Setup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Setup.MATRIX)
class WindowRequestTest {
  @OnEachPath
  void operationsOnTheSameElementsTakeEffectInOrderForEveryType(Access access) {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            for (RmaElement<?> element : Elements.ALL) {
              try (Window<?> window = access.allocate(world, element, 41)) {
                putAddGet(engine, window, 1 - world.rank());
              }
            }
          }
        });
  }

  private static <T> void putAddGet(ProgressEngine engine, Window<T> window, int peer) {
    RmaElement<T> element = window.element();
    T values = array(element, numbers(element, -20, 40));
    T previous = element.newArray(40);
    T sums = element.newArray(41);
    var _ = engine.put(window, peer, 1, values);
    var _ = engine.fetchAdd(window, peer, 1, values, previous);
    engine.get(window, peer, 0, sums).join();
    assertThat(bits(previous)).isEqualTo(bits(values));
    assertThat(bits(sums))
        .isEqualTo(
            LongStream.range(0, 41)
                .map(i -> Elements.number(element, i == 0 ? 0 : 2 * (i - 21)))
                .toArray());
  }

  /** Overlapping ranges of every kind, submitted by a callback so that they all wait at once. */
  @OnEachPath
  void aBatchOfOverlappingOperationsMatchesTheSameInSequence(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Window.OfLong window = access.longs(world, 12);
              ProgressEngine engine = ProgressEngine.start(world)) {
            List<long[]> read = new ArrayList<>();
            List<long[]> expected = new ArrayList<>();
            int peer = 1 - world.rank();
            CompletableFuture<Void> submitted =
                engine
                    .receive(world.rank(), 0)
                    .thenRun(() -> submitAtRandom(engine, window, peer, read, expected));
            var _ = engine.send(world.rank(), 0, new byte[0]);
            engine.quiesce();
            submitted.join();
            assertThat(read).containsExactlyElementsOf(expected);
          }
        });
  }

  private static void submitAtRandom(
      ProgressEngine engine,
      Window.OfLong window,
      int peer,
      List<long[]> read,
      List<long[]> expected) {
    long[] model = new long[12];
    Random random = new Random(3);
    for (int i = 0, kind = 0; i < 300; i++) {
      kind = random.nextInt(4) == 0 ? random.nextInt(3) : kind;
      int index = random.nextInt(8);
      long[] values = random.longs(random.nextInt(5), 0, 1000).toArray();
      if (kind == 0) {
        var _ = engine.put(window, peer, index, values);
        System.arraycopy(values, 0, model, index, values.length);
        continue;
      }
      read.add(new long[values.length]);
      expected.add(Arrays.copyOfRange(model, index, index + values.length));
      if (kind == 1) {
        var _ = engine.get(window, peer, index, read.getLast());
      } else {
        var _ = engine.fetchAdd(window, peer, index, values, read.getLast());
        IntStream.range(0, values.length).forEach(at -> model[index + at] += values[at]);
      }
    }
  }

  @OnEachPath
  @SuppressWarnings("unchecked") // The cast is the user's mistake.
  void anArrayOfAnotherTypeIsRefused(Access access) {
    Ranks.run(
        1,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world);
              Window<?> bytes = access.allocate(world, RmaElement.INT8, 8)) {
            Window<long[]> window = (Window<long[]>) bytes;
            long[] two = {-1, -1};
            List<ThrowingCallable> calls =
                List.of(
                    () -> engine.put(window, 0, 0, two).join(),
                    () -> engine.get(window, 0, 0, two).join(),
                    () -> engine.fetchAdd(window, 0, 0, two, two).join(),
                    () -> window.put(0, 0, two),
                    () -> window.fetchAdd(0, 0, two, two));
            for (ThrowingCallable call : calls) {
              assertThatIllegalArgumentException()
                  .isThrownBy(call)
                  .withMessageContaining("needs a byte[], not a long[]");
            }
            assertThat(Elements.contents(bytes, 0)).containsOnly(0);
          }
        });
  }

  @OnEachPath
  void quiesceWaitsForPutsFromSegmentsOnTheOneProgressThread(Access access) {
    Ranks.run(
        2,
        world -> {
          try (Arena arena = Arena.ofShared();
              Window.OfLong window = access.longs(world, 1000);
              ProgressEngine engine = ProgressEngine.start(world)) {
            long[] expected = LongStream.range(0, 1000).toArray();
            MemorySegment values = arena.allocateFrom(JAVA_LONG, expected);
            for (long i = 0; i < 1000; i++) {
              var _ = engine.put(window, 1 - world.rank(), i, values.asSlice(8 * i, 8));
            }
            engine.quiesce();
            long[] own = new long[1000];
            window.readLocalVolatile(0, own);
            assertThat(own).isEqualTo(expected);
            engine.get(window, 0, 0, values.fill((byte) 1)).join();
            assertThat(values.toArray(JAVA_LONG)).isEqualTo(expected);
            assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> thread.getName().equals("mpi-rma-progress"))
                .hasSize(1);
          }
        });
  }

  @OnEachPath
  void argumentsAreCheckedAtTheCallAndClosingTheWindowWaitsForItsRequests(Access access) {
    Ranks.run(
        2,
        world -> {
          try (ProgressEngine engine = ProgressEngine.start(world)) {
            Window.OfLong window = access.longs(world, 50_000);
            long[] one = {1};
            assertThatThrownBy(() -> engine.put(window, 2, 0, one).join())
                .isInstanceOf(RankException.class);
            assertThatThrownBy(() -> engine.get(window, 0, 50_000, one).join())
                .isInstanceOf(RangeException.class);
            assertThatIndexOutOfBoundsException()
                .isThrownBy(() -> engine.fetchAdd(window, 0, 0, one, new long[0]).join());
            assertThatIllegalArgumentException()
                .isThrownBy(
                    () -> engine.put(window, 0, 0, MemorySegment.ofArray(new byte[3])).join());

            List<CompletableFuture<Void>> pending =
                LongStream.range(0, 20)
                    .mapToObj(_ -> engine.put(window, 1 - world.rank(), 0, new long[50_000]))
                    .toList();
            window.close();
            pending.forEach(CompletableFuture::join);
            assertThatIllegalStateException()
                .isThrownBy(() -> engine.put(window, 0, 0, one).join());
          }
        });
  }

  /** The puts are to different elements; the gets and the adds all to one. */
  @Test
  void operationsThatWaitForOneTargetShareOneFlushAndCompleteAfterIt() {
    Run.Result result =
        CCompiler.fakeMpi(1, "flushes")
            .property("io.mpirma.direct", false)
            .run(
                () -> {
                  try (Mpi mpi = Mpi.init();
                      Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 100);
                      ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                    submitAHundred(engine, i -> engine.put(window, 0, i, new long[1]));
                    submitAHundred(engine, _ -> engine.get(window, 0, 0, new long[1]));
                    submitAHundred(
                        engine, _ -> engine.fetchAdd(window, 0, 0, new long[1], new long[1]));
                  }
                });
    assertThat(result.assertSuccess().err())
        .contains(("begin\nMPI_Win_flush\n" + "complete\n".repeat(100)).repeat(3));
    assertThat(result.err().lines()).filteredOn(line -> line.contains("MPI_Win_flush")).hasSize(3);
  }

  @Test
  void aTimedGetDoesNotSitOutTheFlush() {
    CCompiler.fakeMpi(2, "slow")
        .property("io.mpirma.direct", false)
        .run(
            () -> {
              try (Mpi mpi = Mpi.init();
                  Window.OfLong window = Window.allocate(mpi.world(), RmaElement.INT64, 1);
                  ProgressEngine engine = ProgressEngine.start(mpi.world())) {
                CompletableFuture<?> put =
                    engine.put(window, 1 - mpi.world().rank(), 0, new long[1]);
                assertThatThrownBy(() -> put.get(50, TimeUnit.MILLISECONDS))
                    .isInstanceOf(TimeoutException.class);
              }
            })
        .assertSuccess();
  }

  /** From a callback, so that all of them wait at once. */
  private static void submitAHundred(
      ProgressEngine engine, IntFunction<CompletableFuture<?>> operation) {
    System.err.println("begin");
    Runnable all =
        () -> {
          for (int i = 0; i < 100; i++) {
            var _ = operation.apply(i).thenRun(() -> System.err.println("complete"));
          }
        };
    var _ = CallbackTest.runOnEngine(engine, all);
    engine.quiesce();
  }
}
