package io.mpirma.examples.bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Each contender's nanoseconds for one repetition, round by round. */
final class Samples {
  private final Map<String, List<Double>> nanos = new LinkedHashMap<>();

  void add(String contender, double value) {
    nanos.computeIfAbsent(contender, _ -> new ArrayList<>()).add(value);
  }

  List<String> contenders() {
    return List.copyOf(nanos.keySet());
  }

  double nanos(String contender) {
    return median(of(contender).stream().mapToDouble(Double::doubleValue));
  }

  double gibPerSecond(String contender, long bytes) {
    return (double) bytes / nanos(contender) * 1e9 / (1 << 30);
  }

  /** The median, over the rounds, of one contender's time as a multiple of another's. */
  double ratio(String contender, String baseline) {
    return median(
        IntStream.range(0, of(contender).size())
            .mapToDouble(round -> of(contender).get(round) / of(baseline).get(round)));
  }

  private List<Double> of(String contender) {
    return nanos.getOrDefault(contender, List.of());
  }

  private static double median(DoubleStream values) {
    double[] sorted = values.sorted().toArray();
    return (sorted[sorted.length / 2] + sorted[(sorted.length - 1) / 2]) / 2;
  }
}
