package io.mpirma.examples.doctor;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.global.GlobalArray;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;
import java.util.function.ToLongFunction;

/**
 * Races every pair of a global array's atomics, which MPI does not promise to keep apart. Each
 * tells what it found, and so what it changed; if none is lost, the changes add up to the element.
 */
public final class AtomicsRace {
  /** An operation on the bits of an element. */
  public interface Operation {
    /** Returns the previous value. {@code guess} is the one that this rank last saw. */
    long apply(long index, long guess, long operand);
  }

  /** What an operation leaves, given what it found. */
  public interface Result {
    long of(long previous, long guess, long operand);
  }

  /** An operation, and its meaning. */
  public record Atomic(String name, Operation operation, Result result) {}

  private AtomicsRace() {}

  /**
   * Collective. Returns the pairs that lost an update, each rank making {@code times} of every
   * pair.
   */
  public static List<String> failures(Communicator world, int times) {
    try (GlobalArray.OfLong longs = GlobalArray.ofLong(world, 45);
        GlobalArray.OfDouble doubles = GlobalArray.ofDouble(world, 21)) {
      List<String> failures =
          race(world, times, ofLongs(longs), longs::get, SplittableRandom::nextLong);
      failures.addAll(
          race(
              world,
              times,
              ofDoubles(doubles),
              index -> bits(doubles.get(index)),
              random -> bits(random.nextDouble(-1.5, 1.5))));
      return failures;
    }
  }

  /** Collective. Each pair has an element of its own, which starts as zero. */
  public static List<String> race(
      Communicator world,
      int times,
      List<Atomic> atomics,
      LongUnaryOperator read,
      ToLongFunction<SplittableRandom> operands) {
    List<String> failures = new ArrayList<>();
    SplittableRandom random = new SplittableRandom(world.rank());
    long index = 0;
    for (int first = 0; first < atomics.size(); first++) {
      for (int second = first; second < atomics.size(); second++, index++) {
        long changes = 0;
        long seen = 0;
        for (int i = 0; i < times; i++) {
          Atomic atomic = atomics.get(random.nextBoolean() ? first : second);
          long operand = operands.applyAsLong(random);
          long previous = atomic.operation().apply(index, seen, operand);
          seen = atomic.result().of(previous, seen, operand);
          changes += seen - previous;
        }
        long total = world.allReduce(changes, Reduction.SUM);
        if (world.allReduce(total == read.applyAsLong(index) ? 0 : 1, Reduction.OR) > 0) {
          failures.add(atomics.get(first).name() + " beside " + atomics.get(second).name());
        }
      }
    }
    return failures;
  }

  private static List<Atomic> ofLongs(GlobalArray.OfLong array) {
    BiFunction<Reduction, LongBinaryOperator, Atomic> reduce =
        (reduction, meaning) ->
            new Atomic(
                reduction + " of longs",
                (index, _, operand) -> array.fetchReduce(index, operand, reduction),
                (previous, _, operand) -> meaning.applyAsLong(previous, operand));
    return List.of(
        new Atomic(
            "fetchAdd of longs",
            (index, _, operand) -> array.fetchAdd(index, operand),
            (previous, _, operand) -> previous + operand),
        reduce.apply(Reduction.PRODUCT, (a, b) -> a * b),
        reduce.apply(Reduction.MIN, Math::min),
        reduce.apply(Reduction.MAX, Math::max),
        reduce.apply(Reduction.AND, (a, b) -> a & b),
        reduce.apply(Reduction.OR, (a, b) -> a | b),
        reduce.apply(Reduction.XOR, (a, b) -> a ^ b),
        swap((index, _, operand) -> array.swap(index, operand)),
        compareAndSwap(array::compareAndSwap));
  }

  private static List<Atomic> ofDoubles(GlobalArray.OfDouble array) {
    BiFunction<Reduction, DoubleBinaryOperator, Atomic> reduce =
        (reduction, meaning) ->
            new Atomic(
                reduction + " of doubles",
                (index, _, operand) -> bits(array.fetchReduce(index, value(operand), reduction)),
                (previous, _, operand) ->
                    bits(meaning.applyAsDouble(value(previous), value(operand))));
    return List.of(
        reduce.apply(Reduction.SUM, Double::sum),
        reduce.apply(Reduction.PRODUCT, (a, b) -> a * b),
        reduce.apply(Reduction.MIN, Math::min),
        reduce.apply(Reduction.MAX, Math::max),
        swap((index, _, operand) -> bits(array.swap(index, value(operand)))),
        compareAndSwap(
            (index, guess, operand) ->
                bits(array.compareAndSwap(index, value(guess), value(operand)))));
  }

  private static Atomic swap(Operation operation) {
    return new Atomic("swap", operation, (_, _, operand) -> operand);
  }

  private static Atomic compareAndSwap(Operation operation) {
    return new Atomic(
        "compareAndSwap",
        operation,
        (previous, guess, operand) -> previous == guess ? operand : previous);
  }

  private static long bits(double value) {
    return Double.doubleToRawLongBits(value);
  }

  private static double value(long bits) {
    return Double.longBitsToDouble(bits);
  }
}
