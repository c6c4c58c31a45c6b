package io.mpirma.internal.array;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.RangeException;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.job.Group;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One {@code GlobalArray.gather}. Elements on this host are loaded. For the others a rank sends
 * their owner a frame of questions at a time, and answers its peers' as they come.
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

  private static final int QUESTIONS = 0;
  private static final int ANSWERS = 1;

  /** The indices are sorted by owner so many at a time. */
  private static final int WINDOW = 1 << 18;

  /** The places of the indices that one owner has, of which some have been asked for. */
  private static final class Asking {
    int[] places = new int[8];
    int count;
    int asked;
    int answered;
  }

  private final Agreement agreement;
  private final Channel channel;
  private final int rank;
  private final Blocks blocks;
  private final Near near;
  private final long[] indices;
  private final Results results;
  private final Map<Integer, Asking> asking = new HashMap<>();

  /** The owners that have answered all that they were asked, and have more to answer. */
  private final Queue<Integer> idle = new ArrayDeque<>();

  ElementGather(
      Agreement agreement,
      Channel channel,
      int rank,
      Blocks blocks,
      Near near,
      long[] indices,
      Results results) {
    this.agreement = agreement;
    this.channel = channel;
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

  /** Within a collective. No rank returns before all have read. */
  void run() {
    BooleanSupplier moved = this::advance;
    for (int from = 0, count; from < indices.length; from += count) {
      count = Math.min(WINDOW, indices.length - from);
      sort(from, from + count);
      while (!asking.isEmpty()) {
        agreement.await(moved);
      }
    }
    agreement.meetWhile(this::advance);
    agreement.await(channel::flush);
  }

  private void sort(int from, int to) {
    for (int place = from; place < to; place++) {
      int owner = blocks.owner(indices[place]);
      if (near.has(owner)) {
        results.set(place, near.load(owner, indices[place] - blocks.start(owner)));
      } else {
        Asking it = asking.computeIfAbsent(owner, _ -> new Asking());
        if (it.count == it.places.length) {
          it.places = Arrays.copyOf(it.places, 2 * it.count);
        }
        it.places[it.count++] = place;
      }
    }
    idle.addAll(asking.keySet());
  }

  private boolean advance() {
    boolean moved = false;
    for (int i = idle.size(); i > 0; i--) {
      int owner = idle.remove();
      if (ask(owner, Invariant.present(asking.get(owner)))) {
        moved = true;
      } else {
        idle.add(owner);
      }
    }
    channel.flush();
    int peer = channel.next();
    long frame = peer == Channel.NOBODY ? 0 : channel.peek(peer);
    if (frame != 0 && (Frame.word(frame) == QUESTIONS ? answer(peer, frame) : take(peer, frame))) {
      channel.release(peer);
      return true;
    }
    return moved;
  }

  private boolean ask(int owner, Asking it) {
    // The answer has the same size, and must fit the way back.
    int most =
        agreement.sharesHost(owner) ? Channel.LEAST_LARGEST_FRAME : channel.largestFrame(owner);
    int count = Math.min(it.count - it.asked, most / Long.BYTES);
    long frame = channel.reserve(owner, count * Long.BYTES);
    for (int i = 0; frame != 0 && i < count; i++) {
      ALL.set(
          JAVA_LONG_UNALIGNED,
          frame + (long) i * Long.BYTES,
          indices[it.places[it.asked++]] - blocks.start(owner));
    }
    if (frame != 0) {
      channel.send(owner, QUESTIONS, count * Long.BYTES);
    }
    return frame != 0;
  }

  /** A pair has one question and one answer under way in each direction, so credit always comes. */
  private boolean answer(int peer, long questions) {
    int bytes = Frame.bytes(questions);
    long frame = channel.reserve(peer, bytes);
    for (int at = 0; frame != 0 && at < bytes; at += Long.BYTES) {
      ALL.set(
          JAVA_LONG_UNALIGNED,
          frame + at,
          near.load(rank, ALL.get(JAVA_LONG_UNALIGNED, questions + at)));
    }
    if (frame != 0) {
      channel.send(peer, ANSWERS, bytes);
    }
    return frame != 0;
  }

  private boolean take(int owner, long answers) {
    Asking it = Invariant.present(asking.get(owner));
    for (long at = answers; it.answered < it.asked; at += Long.BYTES) {
      results.set(it.places[it.answered++], ALL.get(JAVA_LONG_UNALIGNED, at));
    }
    if (it.answered == it.count) {
      asking.remove(owner);
    } else {
      idle.add(owner);
    }
    return true;
  }
}
