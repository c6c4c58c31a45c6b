package io.mpirma.tests.records;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.mpirma.Codec;
import io.mpirma.CollectiveMismatchException;
import io.mpirma.Communicator;
import io.mpirma.RankException;
import io.mpirma.tests.records.Shapes.Chain;
import io.mpirma.tests.records.Shapes.Leaf;
import io.mpirma.tests.rig.Ranks;
import io.mpirma.tests.rig.Setup;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag(Setup.MATRIX)
class ValueCollectiveTest {
  private static final Codec<String> TEXTS = Codec.of(String.class);

  /** What the types below throw on this rank, if anything. */
  private static final ThreadLocal<RuntimeException> IN_ACCESSOR = new ThreadLocal<>();

  private static final ThreadLocal<RuntimeException> IN_CONSTRUCTOR = new ThreadLocal<>();

  record Item(int source, int number, int owner) {}

  record Touchy(String text) {
    Touchy {
      throwAny(IN_CONSTRUCTOR);
    }

    @Override
    public String text() {
      throwAny(IN_ACCESSOR);
      return text;
    }
  }

  record TouchyAndEmpty() {
    TouchyAndEmpty {
      throwAny(IN_CONSTRUCTOR);
    }
  }

  private static void throwAny(ThreadLocal<RuntimeException> place) {
    if (place.get() != null) {
      throw place.get();
    }
  }

  private static <T> List<T> each(Communicator world, IntFunction<T> ofRank) {
    return IntStream.range(0, world.size()).mapToObj(ofRank).toList();
  }

  /** Every collective, in which {@code root} encodes, and every rank but that decodes. */
  private static <T> List<Runnable> all(Communicator world, Codec<T> codec, int root, T own) {
    return List.of(
        () -> world.broadcast(codec, root, own),
        () -> world.scatter(codec, root, Collections.nCopies(world.size(), own)),
        () -> world.gather(codec, world.size() - 1 - root, own),
        () -> world.allGather(codec, own),
        () -> world.allReduce(codec, own, (a, _) -> a),
        () -> world.shuffle(codec, List.of(own), _ -> world.size() - 1 - world.rank()));
  }

  private static Throwable assertRefused(Communicator world, Runnable call, String... words) {
    Throwable thrown = catchThrowable(call::run);
    assertThat(thrown).isInstanceOf(IllegalArgumentException.class).hasMessageContainingAll(words);
    assertThat(world.allGather(TEXTS, "" + world.rank())).isEqualTo(each(world, it -> "" + it));
    return thrown;
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void valuesOfAnyLengthArrive(int size) {
    Ranks.run(
        size,
        world -> {
          int rank = world.rank();
          // Those in the middle lie on both sides of what rides a first round.
          for (int length : new int[] {0, 3, 15_345, 15_357, 15_358, 300_000}) {
            IntFunction<String> of = it -> String.valueOf((char) ('a' + it)).repeat(length + it);
            List<String> all = each(world, of);
            for (int root : new int[] {0, size - 1}) {
              assertThat(world.broadcast(TEXTS, root, rank == root ? of.apply(0) : null))
                  .isEqualTo(of.apply(0));
              assertThat(world.gather(TEXTS, root, of.apply(rank)))
                  .isEqualTo(rank == root ? all : List.of());
              assertThat(world.scatter(TEXTS, root, rank == root ? all : null))
                  .isEqualTo(of.apply(rank));
            }
            assertThat(world.allGather(TEXTS, of.apply(rank))).isEqualTo(all);
            assertThat(world.allReduce(TEXTS, of.apply(rank), String::concat))
                .isEqualTo(String.join("", all));
            assertThat(world.shuffle(TEXTS, all, text -> text.length() - length))
                .isEqualTo(Collections.nCopies(size, of.apply(rank)));
          }
          Codec<Leaf> empty = Codec.of(Leaf.class);
          all(world, empty, 0, new Leaf()).forEach(Runnable::run);
          assertThat(world.shuffle(empty, Collections.nCopies(5, new Leaf()), _ -> 0))
              .hasSize(rank == 0 ? 5 * size : 0);
        });
  }

  /** Rank 0 has several rounds of them, and rank 1 none. */
  private static List<Item> itemsOf(int source, int size) {
    return IntStream.range(0, source == 0 ? 100_000 : (source - 1) * 1_000)
        .mapToObj(i -> new Item(source, i, i % 7 % size))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void aShuffleKeepsTheOrderOfSourcesAndOfItems(int size) {
    Ranks.run(
        size,
        world -> {
          List<Item> expected = new ArrayList<>();
          each(world, source -> itemsOf(source, size)).forEach(expected::addAll);
          expected.removeIf(item -> item.owner() != world.rank());
          List<Item> got =
              world.shuffle(Codec.of(Item.class), itemsOf(world.rank(), size), Item::owner);
          assertThat(got.equals(expected)).isTrue();
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void ranksThatDifferAreAllRefused(int size) {
    Ranks.run(
        size,
        world -> {
          boolean odd = world.rank() == 1;
          for (Runnable call :
              odd
                  ? all(world, Codec.of(long.class), 0, 1L)
                  : all(world, Codec.of(double.class), 0, 1.0)) {
            assertRefused(world, call, "rank 1", "a codec of shape");
          }
          for (Runnable call : all(world, odd ? null : TEXTS, 0, "")) {
            assertRefused(world, call, "rank 1", "null");
          }
          for (Runnable call : all(world, TEXTS, odd ? 1 : 0, "").subList(0, 3)) {
            assertRefused(world, call, "rank 1", "root");
          }
          for (Runnable call : all(world, TEXTS, odd ? -1 : 0, "").subList(0, 3)) {
            assertThatThrownBy(call::run).isInstanceOf(RankException.class);
          }
          for (Runnable call : all(world, TEXTS, 1, odd ? null : "").subList(0, 5)) {
            assertRefused(world, call, "failed on rank 1", "null");
          }
          assertRefused(world, () -> world.scatter(TEXTS, 1, List.of("")), "but has 1");
          assertRefused(world, () -> world.scatter(TEXTS, 1, null), "but has null");
          assertRefused(
              world, () -> world.shuffle(TEXTS, odd ? null : List.of(), _ -> 0), "rank 1");
          try (Communicator spare = world.duplicate()) {
            assertThatThrownBy(all(spare, TEXTS, 0, "").get(odd ? 0 : 3)::run)
                .isInstanceOf(CollectiveMismatchException.class);
          }
        });
  }

  /** The rank that threw has the cause, and the others its text. */
  private static void assertBlamed(
      Communicator world, int culprit, RuntimeException cause, Runnable call) {
    assertThat(assertRefused(world, call, "failed on rank " + culprit + ": " + cause).getCause())
        .isSameAs(world.rank() == culprit ? cause : null);
  }

  private static void assertBlamed(
      Communicator world, int culprit, ThreadLocal<RuntimeException> place, List<Runnable> calls) {
    RuntimeException cause = new ArithmeticException("on purpose");
    place.set(world.rank() == culprit ? cause : null);
    try {
      calls.forEach(call -> assertBlamed(world, culprit, cause, call));
    } finally {
      place.remove();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 4})
  void anEncoderOrConstructorThatThrowsOnOneRankIsThrownOnAll(int size) {
    Ranks.run(
        size,
        world -> {
          Codec<Touchy> codec = Codec.of(Touchy.class);
          int last = size - 1;
          for (Touchy own : List.of(new Touchy(""), new Touchy("long".repeat(10_000)))) {
            assertBlamed(world, 0, IN_ACCESSOR, all(world, codec, 0, own));
            assertBlamed(world, last, IN_ACCESSOR, all(world, codec, last, own));
            if (size > 1) {
              assertBlamed(world, 0, IN_CONSTRUCTOR, all(world, codec, last, own));
              assertBlamed(world, last, IN_CONSTRUCTOR, all(world, codec, 0, own));
            }
          }
          if (size > 1) {
            Codec<TouchyAndEmpty> empty = Codec.of(TouchyAndEmpty.class);
            assertBlamed(world, last, IN_CONSTRUCTOR, all(world, empty, 0, new TouchyAndEmpty()));
          }
        });
  }

  @Test
  void anOperatorOrOwnerThatThrowsOnOneRankIsThrownOnAll() {
    Ranks.run(
        4,
        world -> {
          RuntimeException cause = new ArithmeticException("on purpose");
          assertBlamed(
              world,
              2,
              cause,
              () ->
                  world.allReduce(
                      TEXTS,
                      "" + world.rank(),
                      (a, b) -> {
                        if (b.equals("3")) {
                          throw cause;
                        }
                        return a + b;
                      }));
          Codec<Item> items = Codec.of(Item.class);
          List<Item> own = itemsOf(world.rank(), 4);
          assertBlamed(
              world,
              0,
              cause,
              () ->
                  world.shuffle(
                      items,
                      own,
                      item -> {
                        if (item.number() == 50_000) {
                          throw cause;
                        }
                        return item.owner();
                      }));
          assertRefused(
              world,
              () -> world.shuffle(items, own, item -> item.source() + 1),
              "failed on rank 3",
              "gave 4, but the ranks are 0 to 3");
          assertRefused(world, () -> world.allReduce(TEXTS, "", (_, _) -> null), "null");
          assertRefused(
              world,
              () -> world.allReduce(TEXTS, "", (a, _) -> world.broadcast(TEXTS, 0, a)),
              "where no peer can join it");
        });
  }

  @Test
  void aValueThatIsTooDeepIsRefusedOnEveryRank() {
    Ranks.run(
        2,
        world -> {
          Chain own = Chain.ofDepth(world.rank() == 1 ? 501 : 1);
          for (Runnable call : all(world, Codec.of(Chain.class), 1, own)) {
            assertRefused(world, call, "failed on rank 1", "limit of 500");
          }
        });
  }
}
