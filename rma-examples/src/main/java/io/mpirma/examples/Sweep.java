package io.mpirma.examples;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A parameter sweep whose tasks differ widely in length. A rank that is free takes the next one
 * from a counter. Each task iterates the logistic map at one rate, until its orbit repeats.
 */
public final class Sweep {
  /** Only rank 0 needs to know them. */
  public record Settings(int tasks, double firstRate, double lastRate, int mostSteps) {}

  /** The period is empty if the orbit did not repeat. */
  private record Result(int task, double rate, Optional<Integer> period) {}

  private Sweep() {}

  /** Returns whether the results are those of one rank working alone. */
  public static boolean run(Communicator world, @Nullable Settings given) {
    Settings settings = world.broadcast(Codec.of(Settings.class), 0, given);
    List<Result> own = new ArrayList<>();
    try (Window.OfLong next = Window.allocate(world, RmaElement.INT64, 1)) {
      for (long task; (task = next.fetchAdd(0, 0, 1)) < settings.tasks(); ) {
        own.add(solve(settings, (int) task));
      }
    }
    List<List<Result>> byRank = world.gather(Codec.listOf(Codec.of(Result.class)), 0, own);
    if (world.rank() != 0) {
      return true;
    }
    List<Result> all =
        byRank.stream()
            .flatMap(List::stream)
            .sorted(Comparator.comparingInt(Result::task))
            .toList();
    boolean right =
        all.equals(
            IntStream.range(0, settings.tasks()).mapToObj(it -> solve(settings, it)).toList());
    System.out.printf(
        "%d of %d rates are periodic; tasks per rank %s: %s%n",
        all.stream().filter(it -> it.period().isPresent()).count(),
        all.size(),
        byRank.stream().map(List::size).toList(),
        right ? "equal to the serial result" : "WRONG");
    return right;
  }

  /** Compares each point with the one at the last power of two, as Brent does. */
  private static Result solve(Settings settings, int task) {
    double rate =
        settings.firstRate()
            + (settings.lastRate() - settings.firstRate()) * task / settings.tasks();
    double x = 0.5;
    double mark = x;
    for (int step = 1, marked = 0; step <= settings.mostSteps(); step++) {
      x = rate * x * (1 - x);
      if (x == mark) {
        return new Result(task, rate, Optional.of(step - marked));
      } else if (Integer.bitCount(step) == 1) {
        mark = x;
        marked = step;
      }
    }
    return new Result(task, rate, Optional.empty());
  }
}
