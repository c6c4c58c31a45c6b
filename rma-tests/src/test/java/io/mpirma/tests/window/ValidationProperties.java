package io.mpirma.tests.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Mpi;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.Window;
import io.mpirma.internal.window.Bounds;
import io.mpirma.tests.rig.Access;
import io.mpirma.tests.rig.Elements;
import io.mpirma.tests.rig.Ranks;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.lifecycle.BeforeContainer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Rank and range checks agree with arithmetic that cannot overflow. */
class ValidationProperties {
  private static final long[] LENGTHS = {8, 0, 3, 13};

  record Call(int rank, long index, long count) implements Serializable {
    void assertJudged(long[] lengths, ThrowingCallable call) {
      Throwable thrown = catchThrowable(call);
      BigInteger end = BigInteger.valueOf(index).add(BigInteger.valueOf(count));
      if (rank < 0 || rank >= lengths.length) {
        assertThat(thrown).as("%s", this).isInstanceOf(RankException.class);
      } else if (index < 0 || count < 0 || end.compareTo(BigInteger.valueOf(lengths[rank])) > 0) {
        assertThat(thrown).as("%s", this).isInstanceOf(RangeException.class);
      } else {
        assertThat(thrown).as("%s", this).isNull();
      }
    }
  }

  @BeforeContainer
  static void loadTheExceptions() throws IllegalAccessException {
    MethodHandles.lookup().ensureInitialized(Mpi.class);
  }

  @Provide
  Arbitrary<Long> numbers() {
    return Arbitraries.oneOf(
        Arbitraries.longs().between(-2, 15),
        Arbitraries.of(Long.MAX_VALUE, Long.MAX_VALUE - 1, Long.MIN_VALUE, 1L << 32, 1L << 61));
  }

  @Provide
  Arbitrary<Integer> ranks() {
    return Arbitraries.of(0, 1, 2, 3, 0, 1, 2, 3, 4, -1, -2, Integer.MAX_VALUE, Integer.MIN_VALUE);
  }

  @Provide
  Arbitrary<List<Call>> calls() {
    return Combinators.combine(ranks(), numbers(), Arbitraries.longs().between(0, 14))
        .as(Call::new)
        .list()
        .ofSize(25);
  }

  @Property(tries = 3000, seed = "2")
  void thePureCheckAcceptsExactlyWhatFits(
      @ForAll("ranks") int rank,
      @ForAll("numbers") long index,
      @ForAll("numbers") long count,
      @ForAll("numbers") long length) {
    long[] lengths = {8, 0, Math.max(length, 0), Long.MAX_VALUE};
    new Call(rank, index, count)
        .assertJudged(lengths, () -> Bounds.check("put", lengths, rank, index, count));
  }

  @Example
  void theMessageSaysWhatWasAskedAndWhatIsAllowed() {
    assertThat(catchThrowable(() -> Bounds.check("put", new long[] {0, 8}, 1, 6, 4)))
        .hasMessage("put of 4 elements at index 6 exceeds rank 1's length 8");
  }

  @Example
  void windowsJudgeEveryBoundary() {
    List<Call> calls = new ArrayList<>();
    for (int rank = -1; rank <= LENGTHS.length; rank++) {
      long end = LENGTHS[Math.clamp(rank, 0, LENGTHS.length - 1)];
      for (long index : new long[] {0, -1, end - 2, end - 1, end, end + 1, Long.MAX_VALUE}) {
        calls.addAll(List.of(new Call(rank, index, 0), new Call(rank, index, 2)));
      }
    }
    windowsAcceptExactlyWhatFitsAndARefusalWritesNothing(calls);
  }

  @Property(tries = 6, seed = "3")
  void windowsAcceptExactlyWhatFitsAndARefusalWritesNothing(@ForAll("calls") List<Call> calls) {
    Ranks.run(
        LENGTHS.length,
        world -> {
          for (Access access : Access.available()) {
            try (Window.OfLong window = access.longs(world, LENGTHS[world.rank()])) {
              for (Call call : world.rank() == 2 ? calls : List.<Call>of()) {
                tryEveryForm(window, call);
              }
              world.barrier();
              assertThat(Elements.contents(window, world.rank()))
                  .isEqualTo(new long[(int) window.length()]);
            }
          }
        });
  }

  /** An accepted write is undone, so that memory ends as zeros unless a refused one wrote. */
  private static void tryEveryForm(Window.OfLong window, Call call) {
    int rank = call.rank();
    long index = call.index();
    long[] zeros = new long[(int) call.count()];
    long[] ones = zeros.clone();
    Arrays.fill(ones, 1);
    List<Runnable> bulk =
        List.of(
            () -> window.put(rank, index, ones),
            () -> window.put(rank, index, MemorySegment.ofArray(ones)),
            () -> window.fetchAdd(rank, index, ones, zeros.clone()),
            () -> window.get(rank, index, zeros.clone(), 0, zeros.length),
            () -> window.get(rank, index, MemorySegment.ofArray(zeros.clone())));
    List<Runnable> scalar =
        List.of(
            () -> window.put(rank, index, 1),
            () -> window.fetchAdd(rank, index, 1),
            () -> window.get(rank, index));
    bulk.forEach(form -> judge(call, form, () -> window.put(rank, index, zeros)));
    scalar.forEach(form -> judge(new Call(rank, index, 1), form, () -> window.put(rank, index, 0)));
    new Call(2, index, call.count())
        .assertJudged(LENGTHS, () -> window.readLocal(index, zeros.clone()));
  }

  private static void judge(Call call, Runnable form, Runnable undo) {
    boolean[] accepted = {false};
    call.assertJudged(
        LENGTHS,
        () -> {
          form.run();
          accepted[0] = true;
        });
    if (accepted[0]) {
      undo.run();
    }
  }
}
