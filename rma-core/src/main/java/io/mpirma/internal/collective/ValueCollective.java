package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.codec.Encoding;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.codec.Input;
import io.mpirma.internal.codec.Output;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.progress.ProgramCode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One collective on values, by way of those on bytes. Its first round checks the codec's shape.
 * What the program's code throws on a rank is kept, and that rank goes on with no bytes; the last
 * round is a vote, after which every rank throws.
 */
public final class ValueCollective {
  private static final byte[] NOTHING = {};

  /** A shuffle goes in rounds of about this much from each rank, which stay in the cache. */
  private static final int ROUND_BYTES = 256 * 1024;

  private static final int ROUND_BYTES_FOR_EACH_RANK = 16 * 1024;

  // How a rank stands. The highest wins the vote.
  private static final long DONE = 0;
  private static final long HAS_MORE = 1;
  private static final long WAS_SENT_NOTHING = 2;
  private static final long THREW = 3;

  private final Collective call;
  private final Agreement agreement;
  private final InPlaceCollectives inPlace;
  private final GatheringCollectives gathering;
  private final Format format;
  private final ProgramCode code = ProgramCode.ofThisThread();
  private final int rank;
  private final int size;
  private long state = DONE;
  private @Nullable Throwable thrown;

  /** Within a collective, of which no round has run. */
  public ValueCollective(
      Collective call,
      Agreement agreement,
      InPlaceCollectives inPlace,
      GatheringCollectives gathering,
      @Nullable Format format,
      int root) {
    agreement.refuseIf(call.word(0), Arguments.checkPresent(format), 0);
    agreement.refuseIf(call.word(0), Arguments.checkRoot(root, agreement.size), root);
    this.call = call;
    this.agreement = agreement;
    this.inPlace = inPlace;
    this.gathering = gathering;
    this.format = Invariant.present(format);
    this.rank = agreement.rank;
    this.size = agreement.size;
  }

  /** A short value rides the first round, after its length. */
  public Object broadcast(int root, @Nullable Object value) {
    Contributions first = agreement.contributions;
    byte[] bytes = rank == root ? encode(value) : NOTHING;
    first.startEmpty();
    if (rank == root) {
      int inside = bytes.length <= Payload.MOST_BYTES ? bytes.length : 0;
      long at = first.start(Integer.BYTES + inside);
      ALL.set(JAVA_INT_UNALIGNED, at, bytes.length);
      ElementType.INT8.write(bytes, 0, inside, at + Integer.BYTES);
    }
    agree(root, first);
    int length = ALL.get(JAVA_INT_UNALIGNED, first.only());
    if (length > Payload.MOST_BYTES) {
      bytes = rank == root ? bytes : attempt(() -> new byte[length], NOTHING);
      vote();
      inPlace.broadcast(ElementType.INT8, root, bytes, 0, length);
    } else if (rank != root) {
      bytes = new byte[length];
      ElementType.INT8.read(first.only() + Integer.BYTES, bytes, 0, length);
    }
    Object result = rank == root ? value : decode(bytes);
    vote();
    return Invariant.present(result);
  }

  public List<Object> gather(int root, Object own) {
    agree(root, agreement.contributions.startEmpty());
    return decodeAll(gathering.gather(ElementType.INT8, root, encode(own)));
  }

  public List<Object> allGather(Object own) {
    agree(0, agreement.contributions.startEmpty());
    return decodeAll(gathering.allGather(ElementType.INT8, encode(own)));
  }

  public Object scatter(int root, @Nullable List<?> values) {
    agree(root, agreement.contributions.startEmpty());
    List<byte[]> parts = new ArrayList<>();
    if (rank == root) {
      List<?> given = attempt(() -> oneForEachRank(values), Collections.nCopies(size, NOTHING));
      given.forEach(value -> parts.add(encode(value)));
    }
    return decodeAll(List.of(gathering.scatter(ElementType.INT8, root, parts))).getFirst();
  }

  private List<?> oneForEachRank(@Nullable List<?> values) {
    if (values == null || values.size() != size) {
      throw new IllegalArgumentException(
          "the root needs one value for each of the %s ranks, but has %s"
              .formatted(size, values == null ? "null" : values.size()));
    }
    return Arrays.asList(values.toArray());
  }

  /** Up a binomial tree, in which each rank has a run of ranks that follows its own; then down. */
  public Object allReduce(Object own, BinaryOperator<Object> operator) {
    Contributions passing = agreement.contributions;
    agree(0, passing.startEmpty());
    Object sum = decode(encode(own)); // An operator may change its operands.

    for (int step = 1; step < size; step *= 2) {
      if ((rank & step) != 0) {
        byte[] bytes = encode(sum);
        ElementType.INT8.write(bytes, 0, bytes.length, passing.start(bytes.length));
        agreement.shift(rank - step, Channel.NOBODY, passing);
        break;
      } else if (rank + step < size) {
        agreement.shift(Channel.NOBODY, rank + step, passing.startEmpty());
        byte[] bytes = attempt(() -> new byte[Contributions.size(passing.only())], NOTHING);
        ElementType.INT8.read(passing.only(), bytes, 0, bytes.length);
        Object left = sum;
        Object right = decode(bytes);
        sum = attempt(() -> operator.apply(left, right), left);
      }
    }
    return broadcast(0, sum);
  }

  /** Each round's part for a rank is the values and then their count. */
  public List<Object> shuffle(Iterable<?> items, ToIntFunction<Object> owner) {
    agree(0, agreement.contributions.startEmpty());
    Iterator<?> rest = attempt(() -> items.iterator(), Collections.emptyIterator());
    Output[] outs = new Output[size];
    Arrays.setAll(outs, _ -> new Output(0));
    List<List<Object[]>> bySource = new ArrayList<>();
    for (int source = 0; source < size; source++) {
      bySource.add(new ArrayList<>());
    }
    do {
      attempt(() -> encodeRound(rest, owner, outs), false);
      // This rank's own part is read where it is.
      List<Object> arrived =
          gathering.exchange(
              call,
              ElementType.INT8,
              0,
              to ->
                  Elements.of(
                      ElementType.INT8,
                      outs[to].bytes,
                      0,
                      to == rank || thrown != null ? 0 : outs[to].end));
      boolean more =
          attempt(
              () -> {
                for (int source = 0; source < size; source++) {
                  byte[] part = source == rank ? outs[rank].bytes : (byte[]) arrived.get(source);
                  decodeRound(
                      part, source == rank ? outs[rank].end : part.length, bySource.get(source));
                  outs[source].clear(4 * ROUND_BYTES);
                }
                return rest.hasNext();
              },
              false);
      state = thrown != null ? state : more ? HAS_MORE : DONE;
    } while (vote() == HAS_MORE);
    List<Object[]> pieces = bySource.stream().flatMap(List::stream).toList();
    List<Object> all = new ArrayList<>(pieces.stream().mapToInt(piece -> piece.length).sum());
    pieces.forEach(piece -> all.addAll(Arrays.asList(piece)));
    return all;
  }

  private boolean encodeRound(Iterator<?> rest, ToIntFunction<Object> owner, Output[] outs) {
    int[] counts = new int[size];
    long room = Math.max(ROUND_BYTES, (long) size * ROUND_BYTES_FOR_EACH_RANK);
    while (room > 0 && rest.hasNext()) {
      Object item = rest.next();
      if (item == null) {
        throw new NullPointerException("an item is null");
      }
      int to = owner.applyAsInt(item);
      if (to < 0 || to >= size) {
        throw new IllegalArgumentException(
            "the owner function gave %s, but the ranks are 0 to %s".formatted(to, size - 1));
      }
      Output out = outs[to];

      int before = out.end;
      format.encoding().encode(out, item);
      counts[to]++;
      room -= out.end - before + 1;
    }
    for (int to = 0; to < size; to++) {
      if (counts[to] > 0) {
        outs[to].write(counts[to]);
      }
    }
    return true;
  }

  /**
   * An array for each part is as young as its values, so storing them costs the collector nothing.
   */
  private void decodeRound(byte[] part, int length, List<Object[]> into) {
    if (length > 0) {
      int end = length - Integer.BYTES;
      Input in = new Input().of(part, end);
      Object[] values =
          new Object[ByteBuffer.wrap(part).order(ByteOrder.nativeOrder()).getInt(end)];
      Encoding encoding = format.encoding();
      for (int i = 0; i < values.length; i++) {
        values[i] = encoding.decode(in);
      }
      in.requireEnd();
      into.add(values);
    }
  }

  private void agree(int root, Payload payload) {
    agreement.agree(call.word(0), Arguments.ofCodec(root), format.shape(), payload);
  }

  private byte[] encode(@Nullable Object value) {
    return attempt(
        () -> {
          Output out = new Output(64);
          format.encoding().encode(out, value);
          return out.toArray();
        },
        NOTHING);
  }

  /** If it fails, it gives what no caller will see. */
  private Object decode(byte[] bytes) {
    boolean healthy = thrown == null;
    Object value =
        attempt(
            () -> {
              Input in = new Input().of(bytes, bytes.length);
              Object read = format.encoding().decode(in);
              in.requireEnd();
              return read;
            },
            (Object) NOTHING);
    if (healthy && thrown != null && bytes.length == 0) {
      state = WAS_SENT_NOTHING; // Its sender knows the cause.
    }
    return value;
  }

  private List<Object> decodeAll(List<Object> parts) {
    List<Object> values = new ArrayList<>();
    parts.forEach(part -> values.add(decode((byte[]) part)));
    vote();
    return values;
  }

  /** Runs code that may be the program's, unless some has thrown already. */
  @SuppressWarnings("CatchingUnchecked") // Other languages throw any exception without saying so.
  private <R> R attempt(Supplier<R> step, R otherwise) {
    if (thrown != null) {
      return otherwise;
    }
    code.isRunning = true;
    try {
      return step.get();
    } catch (Throwable e) {
      thrown = e;
      state = THREW;
      return otherwise;
    } finally {
      code.isRunning = false;
    }
  }

  private long vote() {
    PartialScalar worst = new PartialScalar();
    agreement.agree(call.word(0), 0, 0, worst.start(ElementType.INT64, state, Reduction.MAX));
    if (worst.bits < WAS_SENT_NOTHING) {
      return worst.bits;
    }
    String own = state == worst.bits ? call + " failed on rank " + rank + ": " + thrown : null;
    throw new IllegalArgumentException(
        new Consensus(agreement, rank, size).firstText(own), own == null ? null : thrown);
  }
}
