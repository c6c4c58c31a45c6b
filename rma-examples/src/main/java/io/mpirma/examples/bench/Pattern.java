package io.mpirma.examples.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Who sends a block to whom. The transfers of one step run at once, and the steps in turn.
 *
 * @param name its label
 * @param steps the transfers of all ranks
 */
record Pattern(String name, List<List<Hop>> steps) {
  /** One block, into a slot of the receiver that no other transfer of the pattern uses. */
  record Hop(int from, int to, int slot) {}

  static List<Pattern> all(int ranks) {
    List<Hop> right = shift(ranks, 1, 0);
    List<Hop> both = Stream.concat(right.stream(), shift(ranks, ranks - 1, 1).stream()).toList();
    List<Hop> everyone = new ArrayList<>();
    IntStream.range(1, ranks).forEach(by -> everyone.addAll(shift(ranks, by, by - 1)));
    return List.of(
        new Pattern("pass round the ring", right.stream().map(List::of).toList()),
        new Pattern("both directions", List.of(both)),
        new Pattern("send and receive", List.of(right)),
        new Pattern("all to all", List.of(everyone)));
  }

  static int slots(int ranks) {
    return Math.max(2, ranks - 1);
  }

  private static List<Hop> shift(int ranks, int by, int slot) {
    return IntStream.range(0, ranks)
        .mapToObj(from -> new Hop(from, (from + by) % ranks, slot))
        .toList();
  }

  int transfers() {
    return steps.stream().mapToInt(List::size).sum();
  }

  /** One rank's part of a step. */
  record Part(List<Hop> sends, List<Hop> receives) {}

  List<Part> partsOf(int rank) {
    return steps.stream()
        .map(
            step ->
                new Part(
                    step.stream().filter(hop -> hop.from() == rank).toList(),
                    step.stream().filter(hop -> hop.to() == rank).toList()))
        .toList();
  }

  /** One rank's parts, as {@code baseline.c} reads them. */
  LongStream encode(int rank) {
    LongStream.Builder words = LongStream.builder().add(steps.size());
    for (Part part : partsOf(rank)) {
      words.add(part.sends().size()).add(part.receives().size());
      part.sends().forEach(hop -> words.add(hop.to()).add(hop.slot()));
      part.receives().forEach(hop -> words.add(hop.from()).add(hop.slot()));
    }
    return words.build();
  }
}
