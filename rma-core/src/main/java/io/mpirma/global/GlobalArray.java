package io.mpirma.global;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.RangeException;
import io.mpirma.RankException;
import io.mpirma.Reduction;
import io.mpirma.RmaException;
import io.mpirma.internal.array.ArrayBits;
import io.mpirma.internal.array.BatchRun;
import io.mpirma.internal.array.Blocks;
import io.mpirma.internal.array.Words;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.DoublePredicate;
import java.util.function.Function;
import java.util.function.LongPredicate;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * An array that is spread over the ranks in blocks, and indexed as a whole.
 *
 * <p>Any thread may call it. A call that is not marked collective is one-sided, and complete when
 * it returns. {@code fetchAdd}, {@code fetchReduce}, {@code swap} and {@code compareAndSwap} are
 * atomic against each other; {@code put} and {@code get} are not atomic.
 *
 * <p>An index outside the array gives a {@link RangeException}, and nothing is written. Elements
 * cannot be reached after {@link #close} or while a batch is open: {@link IllegalStateException}.
 *
 * @param <T> the primitive array type that carries the elements
 */
@InheritableMustCall("close")
public abstract sealed class GlobalArray<T extends @NonNull Object> implements AutoCloseable {
  final ArrayBits elements;

  private GlobalArray(Communicator comm, ElementType kind, Function<Group, Blocks> blocks) {
    this.elements =
        Words.open(
            comm, Collective.OPEN_ARRAY, group -> new ArrayBits(group, kind, blocks.apply(group)));
  }

  /**
   * Collective. Makes an array of zeros, in blocks whose lengths differ by at most 1.
   *
   * @param comm the ranks
   * @param length the number of elements in all; the same on every rank
   * @return the array, to be closed
   * @throws AllocationException on every rank, if lengths differ or one rank cannot hold its block
   */
  public static OfLong ofLong(Communicator comm, long length) {
    return new OfLong(comm, group -> ArrayBits.even(group, length));
  }

  /**
   * Collective. As {@link #ofLong(Communicator, long)}, in blocks of given lengths.
   *
   * @param comm the ranks
   * @param blockLengths one for each rank, and the same on every rank
   * @return the array, to be closed
   */
  public static OfLong ofLong(Communicator comm, long[] blockLengths) {
    return new OfLong(comm, group -> ArrayBits.uneven(group, blockLengths));
  }

  /**
   * Collective. As {@link #ofLong(Communicator, long)}, of doubles.
   *
   * @param comm the ranks
   * @param length the number of elements in all; the same on every rank
   * @return the array, to be closed
   */
  public static OfDouble ofDouble(Communicator comm, long length) {
    return new OfDouble(comm, group -> ArrayBits.even(group, length));
  }

  /**
   * Collective. As {@link #ofDouble(Communicator, long)}, in blocks of given lengths.
   *
   * @param comm the ranks
   * @param blockLengths one for each rank, and the same on every rank
   * @return the array, to be closed
   */
  public static OfDouble ofDouble(Communicator comm, long[] blockLengths) {
    return new OfDouble(comm, group -> ArrayBits.uneven(group, blockLengths));
  }

  /** {@return the number of elements in all} */
  public final long length() {
    return elements.length;
  }

  /**
   * {@return the rank that holds an element}
   *
   * @param index the element
   */
  public final int owner(long index) {
    return elements.owner("owner", index);
  }

  /**
   * {@return the first index of a rank's block}
   *
   * @param rank the rank
   * @throws RankException if it is outside the communicator
   */
  public final long start(int rank) {
    return elements.start(rank);
  }

  /**
   * {@return the index past a rank's block, which may be empty}
   *
   * @param rank the rank
   * @throws RankException if it is outside the communicator
   */
  public final long end(int rank) {
    return elements.end(rank);
  }

  /**
   * {@return this rank's block, in place} It sees what was written before the last collective, also
   * after a rank has failed. Any access throws once the array is closed.
   */
  public final MemorySegment local() {
    return elements.local();
  }

  /**
   * Writes a range, which may cross owners.
   *
   * @param from its first index
   * @param values its values
   */
  public final void put(long from, T values) {
    put(from, values, 0, Array.getLength(values));
  }

  /**
   * As {@link #put(long, Object)}, on part of an array.
   *
   * @param from the range's first index
   * @param values the array
   * @param offset the first element of {@code values}
   * @param count the number of elements
   */
  public final void put(long from, T values, int offset, int count) {
    elements.transfer(true, from, values, offset, count);
  }

  /**
   * Reads a range, which may cross owners.
   *
   * @param from its first index
   * @param values filled with its values
   */
  public final void get(long from, T values) {
    get(from, values, 0, Array.getLength(values));
  }

  /**
   * As {@link #get(long, Object)}, on part of an array.
   *
   * @param from the range's first index
   * @param values the array
   * @param offset the first element of {@code values}
   * @param count the number of elements
   */
  public final void get(long from, T values, int offset, int count) {
    elements.transfer(false, from, values, offset, count);
  }

  /**
   * Collective. Reads scattered elements, far faster over a network than one at a time. A wrong
   * argument on one rank throws on every rank, and nothing is written.
   *
   * @param indices this rank's indices, in any order and number
   * @param out gets the element of {@code indices[i]} at {@code i}
   */
  public abstract void gather(long[] indices, T out);

  /**
   * Collective. Frees the array, after closing a batch that is open. A second call does nothing.
   */
  @Override
  public final void close() {
    elements.words.close();
  }

  /** {@return the type, length and access path, in no fixed format} */
  @Override
  public final String toString() {
    return elements.words.toString();
  }

  /** An array of signed 64-bit integers. */
  public static final class OfLong extends GlobalArray<long[]> {
    private OfLong(Communicator comm, Function<Group, Blocks> blocks) {
      super(comm, ElementType.INT64, blocks);
    }

    /**
     * Writes one element.
     *
     * @param index the element
     * @param value its new value
     */
    public void put(long index, long value) {
      elements.put(index, value);
    }

    /**
     * {@return one element}
     *
     * @param index the element
     */
    public long get(long index) {
      return elements.get(index);
    }

    /**
     * Adds atomically.
     *
     * @param index the element
     * @param delta what to add
     * @return the previous value
     */
    public long fetchAdd(long index, long delta) {
      return elements.reduce("fetchAdd", index, delta, Reduction.SUM);
    }

    /**
     * Combines an element with a value, atomically.
     *
     * @param index the element
     * @param value the other operand
     * @param reduction how to combine them
     * @return the previous value
     */
    public long fetchReduce(long index, long value, Reduction reduction) {
      return elements.reduce("fetchReduce", index, value, reduction);
    }

    /**
     * Replaces an element atomically.
     *
     * @param index the element
     * @param value its new value
     * @return the previous value
     */
    public long swap(long index, long value) {
      return elements.swap(index, value);
    }

    /**
     * Replaces an element atomically, if it is {@code expected}.
     *
     * @param index the element
     * @param expected what it must be
     * @param value its new value
     * @return the previous value
     */
    public long compareAndSwap(long index, long expected, long value) {
      return elements.compareAndSwap(index, expected, value);
    }

    /**
     * Waits until an element meets a condition. What a peer put before the atomic that wrote the
     * value is then seen too. Waiting for an element of this rank causes no traffic.
     *
     * @param index the element
     * @param condition tested again and again, so it may miss a value that does not last
     * @param timeout the longest wait
     * @return the value that met it
     * @throws RmaException caused by {@link TimeoutException}, or by {@link InterruptedException}
     *     with the interrupt still set
     */
    public long await(long index, LongPredicate condition, Duration timeout) {
      return elements.await(index, condition, timeout);
    }

    @Override
    public void gather(long[] indices, long[] out) {
      elements.gather(indices, out, (place, bits) -> out[place] = bits);
    }

    /**
     * Collective. Runs a batch, the fast way to make many scattered updates. Returns once every
     * rank's updates have been applied.
     *
     * @param reduction how each update is combined with its element; the same on every rank
     * @param body makes this rank's updates, on this thread; what it throws is thrown on
     * @throws IllegalArgumentException on every rank, if one's reduction is wrong or differs
     * @throws io.mpirma.RankFailedException if a rank has failed, or another rank's body threw
     */
    @SuppressWarnings({"mustcall", "required.method.not.called"}) // The run closes the batch.
    public void batch(Reduction reduction, Consumer<? super OfLong.Batch> body) {
      OfLong.Batch batch = batch(reduction);
      batch.run.closeAfter(body, batch);
    }

    /**
     * Collective. Opens a batch that the caller closes. Prefer {@link #batch(Reduction, Consumer)},
     * which always sees an exception.
     *
     * @param reduction how each update is combined with its element; the same on every rank
     * @return the batch, to be closed
     * @throws IllegalArgumentException on every rank, if one's reduction is wrong or differs
     */
    public OfLong.Batch batch(Reduction reduction) {
      return new OfLong.Batch(elements, elements.batch(reduction));
    }

    /** Updates that travel to their owners in buckets. It belongs to the thread that opened it. */
    @InheritableMustCall("close")
    public static final class Batch implements AutoCloseable {
      private final ArrayBits elements;
      private final BatchRun run;

      private Batch(ArrayBits elements, BatchRun run) {
        this.elements = elements;
        this.run = run;
      }

      /**
       * Combines an element with a value, by the end of the batch and in no fixed order.
       *
       * @param index the element
       * @param value the other operand
       */
      public void update(long index, long value) {
        elements.update(run, index, value);
      }

      /**
       * Collective. Returns once every rank's updates have been applied. A second call does
       * nothing.
       *
       * <p>It tells the peers of an exception only where the bytecode shows that one is passing.
       * That fails after a {@code catch}, and may under a Java agent or in another language: the
       * batch then looks complete to them. The form of {@code batch} that takes a body has no such
       * gap.
       *
       * @throws io.mpirma.RankFailedException if a rank has failed, or has told of an exception
       */
      @Override
      public void close() {
        run.close();
      }
    }
  }

  /** An array of doubles. */
  public static final class OfDouble extends GlobalArray<double[]> {
    private OfDouble(Communicator comm, Function<Group, Blocks> blocks) {
      super(comm, ElementType.FLOAT64, blocks);
    }

    /**
     * Writes one element.
     *
     * @param index the element
     * @param value its new value
     */
    public void put(long index, double value) {
      elements.put(index, Double.doubleToRawLongBits(value));
    }

    /**
     * {@return one element}
     *
     * @param index the element
     */
    public double get(long index) {
      return Double.longBitsToDouble(elements.get(index));
    }

    /**
     * Adds atomically.
     *
     * @param index the element
     * @param delta what to add
     * @return the previous value
     */
    public double fetchAdd(long index, double delta) {
      return Double.longBitsToDouble(
          elements.reduce("fetchAdd", index, Double.doubleToRawLongBits(delta), Reduction.SUM));
    }

    /**
     * Combines an element with a value, atomically.
     *
     * @param index the element
     * @param value the other operand
     * @param reduction how to combine them; not a bitwise one
     * @return the previous value
     */
    public double fetchReduce(long index, double value, Reduction reduction) {
      return Double.longBitsToDouble(
          elements.reduce("fetchReduce", index, Double.doubleToRawLongBits(value), reduction));
    }

    /**
     * Replaces an element atomically.
     *
     * @param index the element
     * @param value its new value
     * @return the previous value
     */
    public double swap(long index, double value) {
      return Double.longBitsToDouble(elements.swap(index, Double.doubleToRawLongBits(value)));
    }

    /**
     * Replaces an element atomically, if it has the bits of {@code expected}.
     *
     * @param index the element
     * @param expected what it must be
     * @param value its new value
     * @return the previous value
     */
    public double compareAndSwap(long index, double expected, double value) {
      return Double.longBitsToDouble(
          elements.compareAndSwap(
              index, Double.doubleToRawLongBits(expected), Double.doubleToRawLongBits(value)));
    }

    /**
     * Waits until an element meets a condition. What a peer put before the atomic that wrote the
     * value is then seen too. Waiting for an element of this rank causes no traffic.
     *
     * @param index the element
     * @param condition tested again and again, so it may miss a value that does not last
     * @param timeout the longest wait
     * @return the value that met it
     * @throws RmaException caused by {@link TimeoutException}, or by {@link InterruptedException}
     *     with the interrupt still set
     */
    public double await(long index, DoublePredicate condition, Duration timeout) {
      return Double.longBitsToDouble(
          elements.await(index, bits -> condition.test(Double.longBitsToDouble(bits)), timeout));
    }

    @Override
    public void gather(long[] indices, double[] out) {
      elements.gather(indices, out, (place, bits) -> out[place] = Double.longBitsToDouble(bits));
    }

    /**
     * Collective. Runs a batch, the fast way to make many scattered updates. Returns once every
     * rank's updates have been applied.
     *
     * @param reduction how each update is combined with its element; the same on every rank; not a
     *     bitwise one
     * @param body makes this rank's updates, on this thread; what it throws is thrown on
     * @throws IllegalArgumentException on every rank, if one's reduction is wrong or differs
     * @throws io.mpirma.RankFailedException if a rank has failed, or another rank's body threw
     */
    @SuppressWarnings({"mustcall", "required.method.not.called"}) // The run closes the batch.
    public void batch(Reduction reduction, Consumer<? super OfDouble.Batch> body) {
      OfDouble.Batch batch = batch(reduction);
      batch.run.closeAfter(body, batch);
    }

    /**
     * Collective. Opens a batch that the caller closes. Prefer {@link #batch(Reduction, Consumer)},
     * which always sees an exception.
     *
     * @param reduction how each update is combined with its element; the same on every rank; not a
     *     bitwise one
     * @return the batch, to be closed
     * @throws IllegalArgumentException on every rank, if one's reduction is wrong or differs
     */
    public OfDouble.Batch batch(Reduction reduction) {
      return new OfDouble.Batch(elements, elements.batch(reduction));
    }

    /** Updates that travel to their owners in buckets. It belongs to the thread that opened it. */
    @InheritableMustCall("close")
    public static final class Batch implements AutoCloseable {
      private final ArrayBits elements;
      private final BatchRun run;

      private Batch(ArrayBits elements, BatchRun run) {
        this.elements = elements;
        this.run = run;
      }

      /**
       * Combines an element with a value, by the end of the batch and in no fixed order.
       *
       * @param index the element
       * @param value the other operand
       */
      public void update(long index, double value) {
        elements.update(run, index, Double.doubleToRawLongBits(value));
      }

      /**
       * Collective. Returns once every rank's updates have been applied. A second call does
       * nothing.
       *
       * <p>It tells the peers of an exception only where the bytecode shows that one is passing.
       * That fails after a {@code catch}, and may under a Java agent or in another language: the
       * batch then looks complete to them. The form of {@code batch} that takes a body has no such
       * gap.
       *
       * @throws io.mpirma.RankFailedException if a rank has failed, or has told of an exception
       */
      @Override
      public void close() {
        run.close();
      }
    }
  }
}
