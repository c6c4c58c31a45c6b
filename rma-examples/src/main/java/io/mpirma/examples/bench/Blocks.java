package io.mpirma.examples.bench;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.SplittableRandom;

/**
 * The size and number of the bandwidth benchmark's transfers, and what they carry.
 *
 * @param bytes the size of one block
 * @param warmUps untimed repetitions
 * @param timed timed repetitions, over all rounds
 */
public record Blocks(int bytes, int warmUps, int timed) {
  MemorySegment contents(int rank) {
    byte[] data = new byte[bytes];
    new SplittableRandom(rank).nextBytes(data);
    return MemorySegment.ofArray(data);
  }

  MemorySegment slot(MemorySegment slots, Pattern.Hop hop) {
    return slots.asSlice((long) hop.slot() * bytes, bytes);
  }

  /** Checks that each slot holds its sender's block. */
  void check(List<Pattern.Part> parts, MemorySegment slots, String what) {
    parts.stream()
        .flatMap(part -> part.receives().stream())
        .forEach(hop -> Bench.check(slot(slots, hop).mismatch(contents(hop.from())) < 0, what));
  }

  /** Adds each contender's rate and time for one transfer to a row. */
  void report(Report.Row row, Samples samples, int transfers) {
    for (String name : samples.contenders()) {
      row.set(name + " GiB/s", samples.gibPerSecond(name, (long) transfers * bytes));
      row.set(name + " us", samples.nanos(name) / transfers / 1e3);
    }
  }
}
