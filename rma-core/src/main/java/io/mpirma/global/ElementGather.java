package io.mpirma.global;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RangeException;
import io.mpirma.internal.collective.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.window.ElementKind;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One {@link GlobalArray#gather}. Elements on this host are loaded. For the others the ranks
 * exchange questions and answers in rounds, each of at most a bucket for each pair.
 */
final class ElementGather {
  /** Takes the bits of the element for a place of the indices. */
  interface Results {
    void set(int place, long bits);
  }

  private final Group group;
  private final Storage storage;
  private final Blocks blocks;
  private final long[] indices;
  private final Results results;
  private int next;

  ElementGather(Storage storage, Blocks blocks, long[] indices, Results results) {
    this.group = storage.group();
    this.storage = storage;
    this.blocks = blocks;
    this.indices = indices;
    this.results = results;
  }

  /** Within a collective. Throws on every rank, or on none. {@code room} is -1 for a null array. */
  static void check(Group group, long length, long @Nullable [] indices, int room) {
    int count = indices == null || room < 0 ? -1 : indices.length;
    OptionalLong outside =
        indices == null
            ? OptionalLong.empty()
            : LongStream.of(indices).filter(index -> index < 0 || index >= length).findFirst();
    boolean faulty = count < 0 || room < count || outside.isPresent();
    long culprit = group.agreement().max(faulty ? group.rank() : -1)[0];
    if (culprit < 0) {
      return;
    }
    long[] its =
        group
            .agreement()
            .sum(
                culprit == group.rank()
                    ? new long[] {count, room, outside.orElse(0)}
                    : new long[3]);
    String passed = "gather(): rank " + culprit + " passed ";
    if (its[0] < 0) {
      throw new IllegalArgumentException(passed + "null");
    } else if (its[1] < its[0]) {
      throw new IndexOutOfBoundsException(
          passed + its[0] + " indices, with room for " + its[1] + " values");
    }
    throw new RangeException(passed + "index " + its[2] + ", outside the array's length " + length);
  }

  /** Within a collective. No rank returns before all have read. */
  void run() {
    storage.syncIfSeparate();
    Buckets buckets =
        new Buckets(
            IntStream.range(0, group.size()).allMatch(storage::isDirect) ? 1 : group.size());
    while (group.agreement().max(fill(buckets) ? 1 : 0)[0] > 0) {
      List<long[]> asked =
          exchange(
              IntStream.range(0, group.size()).mapToObj(rank -> questions(buckets, rank)).toList());
      MemorySegment own = storage.part(group.rank());
      for (long[] words : asked) {
        Arrays.setAll(words, i -> own.getAtIndex(JAVA_LONG, words[i]));
      }
      List<long[]> answers = exchange(asked);
      for (int rank = 0; rank < group.size(); rank++) {
        long[] values = answers.get(rank);
        for (int i = 0; i < values.length; i++) {
          results.set((int) buckets.words[buckets.start(rank) + 2 * i + 1], values[i]);
        }
        buckets.clear(rank);
      }
    }
  }

  /** Goes on until a bucket is full. Returns whether there is anything to ask. */
  private boolean fill(Buckets buckets) {
    boolean asks = false;
    for (; next < indices.length; next++) {
      int owner = blocks.owner(indices[next]);
      long index = indices[next] - blocks.start(owner);
      if (storage.isDirect(owner)) {
        results.set(next, storage.load(ElementKind.LONG, owner, index));
      } else if (buckets.offer(owner, index, next)) {
        asks = true;
      } else {
        break;
      }
    }
    return asks;
  }

  private static long[] questions(Buckets buckets, int rank) {
    long[] words = new long[(buckets.end(rank) - buckets.start(rank)) / 2];
    Arrays.setAll(words, i -> buckets.words[buckets.start(rank) + 2 * i]);
    return words;
  }

  private List<long[]> exchange(List<long[]> parts) {
    return group.gathering().allToAll(ElementType.INT64, parts).stream()
        .map(part -> (long[]) part)
        .toList();
  }
}
