package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.RangeException;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.MessageLayer;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One {@code GlobalArray.gather}. Elements on this host are loaded. For the others a rank sends
 * their owner the indices, and gets the elements back in their place.
 */
public final class ElementGather {
  /** Takes the bits of the element for a place of the indices. */
  public interface Results {
    void set(int place, long bits);
  }

  /** The blocks that this rank can load from: its own, and perhaps others. */
  interface Near {
    boolean has(int owner);

    long load(int owner, long index);
  }

  /** The indices are sorted by owner so many at a time. */
  private static final int WINDOW = 1 << 18;

  private final int rank;
  private final Blocks blocks;
  private final Near near;
  private final long[] indices;
  private final Results results;

  /** The places of the indices that one owner has. */
  private final class Question extends OutgoingMessage {
    int[] places = new int[8];
    int count;

    Question(int owner) {
      super(owner, 0, Flow.BOTH_WAYS);
    }

    void add(int place) {
      if (count == places.length) {
        places = Arrays.copyOf(places, 2 * count);
      }
      places[count++] = place;
    }

    @Override
    protected void read(long offset, long to, long length) {
      long start = blocks.start(peer);
      for (int i = (int) (offset / Long.BYTES), at = 0; at < length; i++, at += Long.BYTES) {
        ALL.set(JAVA_LONG_UNALIGNED, to + at, indices[places[i]] - start);
      }
    }

    @Override
    protected void write(long from, long offset, long length) {
      for (int i = (int) (offset / Long.BYTES), at = 0; at < length; i++, at += Long.BYTES) {
        results.set(places[i], ALL.get(JAVA_LONG_UNALIGNED, from + at));
      }
    }
  }

  ElementGather(int rank, Blocks blocks, Near near, long[] indices, Results results) {
    this.rank = rank;
    this.blocks = blocks;
    this.near = near;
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

  /**
   * Within a collective. No rank returns before all have read. {@code layer} is null if every rank
   * has every block near.
   */
  void run(Agreement agreement, @Nullable MessageLayer layer, String name) {
    Endpoint endpoint = layer == null ? null : layer.open(name, this::answer, true);
    boolean settled = false;
    try {
      for (int from = 0, count; from < indices.length; from += count) {
        count = Math.min(WINDOW, indices.length - from);
        List<OutgoingMessage> questions = loadOrAsk(from, from + count);
        if (endpoint != null) {
          endpoint.call(questions);
        }
      }
      long[] _ = agreement.max(0);
      settled = true;
    } finally {
      if (endpoint != null) {
        endpoint.end(settled);
      }
    }
  }

  private List<OutgoingMessage> loadOrAsk(int from, int to) {
    Map<Integer, Question> questions = new HashMap<>();
    for (int place = from; place < to; place++) {
      int owner = blocks.owner(indices[place]);
      if (near.has(owner)) {
        results.set(place, near.load(owner, indices[place] - blocks.start(owner)));
      } else {
        questions.computeIfAbsent(owner, Question::new).add(place);
      }
    }
    return questions.values().stream().map(it -> it.begin((long) it.count * Long.BYTES)).toList();
  }

  private boolean answer(Piece piece) {
    for (int at = 0; at < piece.bytes; at += Long.BYTES) {
      long index = ALL.get(JAVA_LONG_UNALIGNED, piece.in + at);
      ALL.set(JAVA_LONG_UNALIGNED, piece.out + at, near.load(rank, index));
    }
    return true;
  }
}
