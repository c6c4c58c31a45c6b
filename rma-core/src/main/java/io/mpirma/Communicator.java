package io.mpirma;

import static io.mpirma.internal.collective.InPlaceCollectives.WHOLE;

import io.mpirma.internal.codec.Format;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.GatheringCollectives;
import io.mpirma.internal.collective.ValueCollective;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Membership;
import io.mpirma.internal.progress.BrokenProtocol;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.ToIntFunction;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A group of ranks. Its collectives run on a private duplicate, so they never meet a program's own
 * MPI calls.
 *
 * <p>Every rank must make the same collective calls in the same order; if they differ, every rank
 * gets a {@link CollectiveMismatchException}. Any thread may call them, one at a time: a second
 * that enters gets an {@link IllegalStateException}. They ignore interrupts, do not hold a virtual
 * thread's carrier while they wait for a peer, and throw {@link IllegalStateException} once the
 * communicator is closed.
 *
 * <p>A collective's root, element type and reduction must be the same on every rank. If one rank's
 * arguments differ or are wrong, every rank gets an {@link IllegalArgumentException} that names it,
 * or a {@link RankException} for a root outside the communicator. Nothing is written, and the
 * communicator stays usable. The same holds if codecs differ, or if an encoder, constructor,
 * operator or owner function throws on one rank; there it is the exception's cause.
 */
@InheritableMustCall("close")
public final class Communicator implements AutoCloseable {
  final Membership membership;
  private final boolean closeable;

  Communicator(Membership membership, boolean closeable) {
    this.membership = membership;
    this.closeable = closeable;
  }

  /**
   * Collective. Wraps a communicator of other MPI code in this process, which keeps owning it. Of
   * an intercommunicator, only {@link #barrier} and {@link #close} can be used collectively.
   *
   * @param handle the C value of an {@code MPI_Comm}
   * @return the communicator, to be closed before MPI is finalized
   * @throws IllegalArgumentException if the handle is recognisably not a communicator
   * @throws IllegalStateException if MPI is not running
   */
  public static Communicator fromHandle(long handle) {
    return new Communicator(Membership.wrap(handle, "Communicator.fromHandle()"), true);
  }

  /** {@return this process's rank, from 0} */
  public int rank() {
    return membership.group().rank();
  }

  /** {@return the number of ranks} */
  public int size() {
    return membership.group().size();
  }

  /**
   * {@return the C value of the {@code MPI_Comm}, for other MPI code} It is not the private
   * duplicate, so any call may be made on it except freeing it.
   *
   * @throws IllegalStateException if this communicator is closed
   */
  public long handle() {
    membership.openGroup("handle()");
    return membership.handle();
  }

  /** Collective. Returns once every rank has called it. */
  public void barrier() {
    membership.openGroup(Collective.BARRIER).meet(Collective.BARRIER);
  }

  /**
   * Collective. Gathers one value from each rank.
   *
   * @param value this rank's value
   * @return the values in rank order
   */
  public long[] allGather(long value) {
    return gathered(Collective.ALL_GATHER, it -> it.allGather(value));
  }

  /**
   * Collective. Gives every rank an array from each.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param own this rank's array; lengths may differ
   * @return new arrays, in rank order
   * @throws AllocationException on every rank, if the result does not fit one's heap
   */
  public <T extends @NonNull Object> List<T> allGather(RmaElement<T> element, T own) {
    return typed(
        gathered(Collective.ALL_GATHER_ARRAYS, it -> it.allGather(ElementType.of(element), own)));
  }

  /**
   * Collective. Gives one rank an array from each.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param root the rank that gets them
   * @param own this rank's array; lengths may differ
   * @return on the root new arrays, in rank order; on the others an empty list
   * @throws AllocationException on every rank, if the result does not fit the root's heap
   */
  public <T extends @NonNull Object> List<T> gather(RmaElement<T> element, int root, T own) {
    return typed(gathered(Collective.GATHER, it -> it.gather(ElementType.of(element), root, own)));
  }

  /**
   * Collective. Sends an array to each rank, and receives one from each.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param parts one array for each rank, this one included; lengths may differ
   * @return new arrays, in the order of their senders
   * @throws AllocationException on every rank, if the result does not fit one's heap
   */
  public <T extends @NonNull Object> List<T> allToAll(RmaElement<T> element, List<T> parts) {
    return typed(
        gathered(Collective.ALL_TO_ALL, it -> it.allToAll(ElementType.of(element), parts)));
  }

  /**
   * Collective. As {@link #allToAll(RmaElement, List)}, between flat arrays, with no copy of the
   * data.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param out the parts for all ranks, in rank order from its start
   * @param counts the length of each
   * @param in gets the parts from all ranks, in rank order from its start; it may be longer, and
   *     must not be {@code out}
   * @return the length of each of those
   */
  public <T extends @NonNull Object> int[] allToAll(
      RmaElement<T> element, T out, int[] counts, T in) {
    return gathered(
        Collective.ALL_TO_ALL_FLAT, it -> it.allToAll(ElementType.of(element), out, counts, in));
  }

  /**
   * Collective. As {@link #allToAll(RmaElement, Object, int[], Object)}, between segments.
   *
   * @param element the element type
   * @param out the parts for all ranks, in rank order from its start
   * @param counts the elements of each
   * @param in gets the parts from all ranks, in rank order from its start; it may be longer, and
   *     must not overlap {@code out}
   * @return the elements of each of those
   */
  public int[] allToAll(RmaElement<?> element, MemorySegment out, int[] counts, MemorySegment in) {
    return gathered(
        Collective.ALL_TO_ALL_FLAT, it -> it.allToAll(ElementType.of(element), out, counts, in));
  }

  /**
   * Collective. Gives each rank one of the root's arrays.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param root the rank that has them
   * @param parts on the root one array for each rank, whose lengths may differ; ignored on the
   *     others
   * @return a new array
   * @throws AllocationException on every rank, if the result does not fit one's heap
   */
  public <T extends @NonNull Object> T scatter(RmaElement<T> element, int root, List<T> parts) {
    List<T> own =
        typed(
            gathered(
                Collective.SCATTER,
                it -> List.<Object>of(it.scatter(ElementType.of(element), root, parts))));
    return own.getFirst();
  }

  /**
   * Collective. Reduces one signed integer from each rank.
   *
   * @param value this rank's value
   * @param reduction how to combine them
   * @return the result
   */
  public long allReduce(long value, Reduction reduction) {
    return allReduceBits(ElementType.INT64, value, reduction);
  }

  /**
   * Collective. Reduces one number from each rank.
   *
   * @param value this rank's value
   * @param reduction how to combine them; not a bitwise one
   * @return the result, with the same bits on every rank and in every run on the same ranks and
   *     hosts
   */
  public double allReduce(double value, Reduction reduction) {
    return Double.longBitsToDouble(
        allReduceBits(ElementType.FLOAT64, Double.doubleToRawLongBits(value), reduction));
  }

  /**
   * Collective. Reduces the ranks' arrays element by element, in place. The result has the same
   * bits on every rank, and in every run on the same ranks and hosts.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param values this rank's values, and then the result; of the same length on every rank
   * @param reduction how to combine them; a bitwise one needs integers
   */
  public <T extends @NonNull Object> void allReduce(
      RmaElement<T> element, T values, Reduction reduction) {
    allReduceAny(element, values, 0, WHOLE, reduction);
  }

  /**
   * Collective. As {@link #allReduce(RmaElement, Object, Reduction)}, on part of an array.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param values this rank's values, and then the result
   * @param offset the first element; it may differ by rank
   * @param count the number of elements, the same on every rank
   * @param reduction how to combine them
   */
  public <T extends @NonNull Object> void allReduce(
      RmaElement<T> element, T values, int offset, int count, Reduction reduction) {
    allReduceAny(element, values, offset, count, reduction);
  }

  /**
   * Collective. As {@link #allReduce(RmaElement, Object, Reduction)}, on a segment of any size.
   *
   * @param element the element type
   * @param values this rank's values in native byte order, and then the result
   * @param reduction how to combine them
   */
  public void allReduce(RmaElement<?> element, MemorySegment values, Reduction reduction) {
    allReduceAny(element, values, 0, WHOLE, reduction);
  }

  /**
   * Collective. Reduces the ranks' arrays element by element, into one rank's.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param root the rank whose array gets the result; the others' stay as they are
   * @param values of the same length on every rank
   * @param reduction how to combine them; a bitwise one needs integers
   */
  public <T extends @NonNull Object> void reduce(
      RmaElement<T> element, int root, T values, Reduction reduction) {
    Group group = enter(Collective.REDUCE);
    try {
      group.inPlace().reduce(ElementType.of(element), root, values, reduction);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  /**
   * Collective. Reduces the values of the ranks before this one, in rank order.
   *
   * @param value this rank's value
   * @param reduction how to combine them
   * @return the result; on rank 0 the reduction's identity, such as 0 for a sum
   */
  public long exclusiveScan(long value, Reduction reduction) {
    return gathered(
        Collective.EXCLUSIVE_SCAN, it -> it.exclusiveScan(ElementType.INT64, value, reduction));
  }

  /**
   * Collective. As {@link #exclusiveScan(long, Reduction)}, of doubles.
   *
   * @param value this rank's value
   * @param reduction how to combine them; not a bitwise one
   * @return the result; on rank 0 the reduction's identity, such as infinity for a minimum
   */
  public double exclusiveScan(double value, Reduction reduction) {
    long bits = Double.doubleToRawLongBits(value);
    return Double.longBitsToDouble(
        gathered(
            Collective.EXCLUSIVE_SCAN,
            it -> it.exclusiveScan(ElementType.FLOAT64, bits, reduction)));
  }

  /**
   * Collective. Copies one rank's array into every other's.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param root the rank that has the values
   * @param values of the same length on every rank
   */
  public <T extends @NonNull Object> void broadcast(RmaElement<T> element, int root, T values) {
    broadcastAny(element, root, values, 0, WHOLE);
  }

  /**
   * Collective. As {@link #broadcast(RmaElement, int, Object)}, on part of an array.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param root the rank that has the values
   * @param values the root's values, or room for them
   * @param offset the first element; it may differ by rank
   * @param count the number of elements, the same on every rank
   */
  public <T extends @NonNull Object> void broadcast(
      RmaElement<T> element, int root, T values, int offset, int count) {
    broadcastAny(element, root, values, offset, count);
  }

  /**
   * Collective. As {@link #broadcast(RmaElement, int, Object)}, on a segment of any size.
   *
   * @param element the element type
   * @param root the rank that has the values
   * @param values of the same size on every rank
   */
  public void broadcast(RmaElement<?> element, int root, MemorySegment values) {
    broadcastAny(element, root, values, 0, WHOLE);
  }

  /**
   * Collective. Gives every rank one rank's value.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param root the rank that has it
   * @param value the root's; ignored on the others, where it may be null
   * @return on the root its value, and on the others a copy
   */
  public <T extends @NonNull Object> T broadcast(Codec<T> codec, int root, @Nullable T value) {
    return onValues(Collective.BROADCAST_VALUE, codec, root, it -> it.broadcast(root, value));
  }

  /**
   * Collective. Gives one rank a value from each.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param root the rank that gets them
   * @param own this rank's value
   * @return on the root copies, in rank order; on the others an empty list
   */
  public <T extends @NonNull Object> List<T> gather(Codec<T> codec, int root, T own) {
    return onValues(Collective.GATHER_VALUES, codec, root, it -> it.gather(root, own));
  }

  /**
   * Collective. Gives every rank a value from each.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param own this rank's value
   * @return copies, in rank order
   */
  public <T extends @NonNull Object> List<T> allGather(Codec<T> codec, T own) {
    return onValues(Collective.ALL_GATHER_VALUES, codec, 0, it -> it.allGather(own));
  }

  /**
   * Collective. Gives each rank one of the root's values.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param root the rank that has them
   * @param values on the root one for each rank; ignored on the others, where it may be null
   * @return a copy of this rank's
   */
  public <T extends @NonNull Object> T scatter(
      Codec<T> codec, int root, @Nullable List<? extends T> values) {
    return onValues(Collective.SCATTER_VALUES, codec, root, it -> it.scatter(root, values));
  }

  /**
   * Collective. Combines the ranks' values in rank order, in steps that grow with the logarithm of
   * their number.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param own this rank's value
   * @param operator associative, but it need not commute; it may make no collective
   * @return the result, equal on every rank
   */
  @SuppressWarnings("unchecked") // The codec makes values of its type.
  public <T extends @NonNull Object> T allReduce(
      Codec<T> codec, T own, BinaryOperator<T> operator) {
    return onValues(
        Collective.ALL_REDUCE_VALUES,
        codec,
        0,
        it -> it.allReduce(own, (a, b) -> operator.apply((T) a, (T) b)));
  }

  /**
   * Collective. Sends each item to the rank that owns it. Together they may exceed 2 GiB.
   *
   * @param <T> the type of the values
   * @param codec the same on every rank
   * @param items this rank's, in any number
   * @param owner gives an item's rank; it may make no collective
   * @return a new list of copies of the items that this rank owns, by source and then in their
   *     order
   */
  @SuppressWarnings("unchecked") // The items are of that type.
  public <T extends @NonNull Object> List<T> shuffle(
      Codec<T> codec, Iterable<? extends T> items, ToIntFunction<? super T> owner) {
    return onValues(
        Collective.SHUFFLE, codec, 0, it -> it.shuffle(items, item -> owner.applyAsInt((T) item)));
  }

  /**
   * Collective. Makes a communicator of the same ranks, with its own order of collectives.
   *
   * @return the duplicate, to be closed
   */
  public Communicator duplicate() {
    return derive(Collective.DUPLICATE, () -> {}, Comms::duplicate);
  }

  /**
   * Collective. Groups the ranks by color.
   *
   * @param color 0 or more; ranks of one color share a communicator
   * @param key orders the ranks within it; ties keep their present order
   * @return this rank's communicator, to be closed
   * @throws IllegalArgumentException on every rank, if a color is negative
   */
  public Communicator split(int color, int key) {
    return derive(
        Collective.SPLIT,
        () -> {
          long culprit = membership.group().agreement().max(color < 0 ? rank() : -1)[0];
          if (culprit >= 0) {
            throw new IllegalArgumentException(
                "rank " + culprit + " passed a negative color to split; a color is 0 or more");
          }
        },
        comm -> Comms.split(comm, color, key));
  }

  /**
   * Collective. Groups the ranks that can share memory, for {@link Window#allocateShared}.
   *
   * @return the ranks of this host, to be closed
   */
  public Communicator splitByHost() {
    return derive(Collective.SPLIT_BY_HOST, () -> {}, Comms::splitByHost);
  }

  /**
   * Ends the whole job at once with {@code MPI_Abort}. Not collective; does not return.
   *
   * @param code the job's exit status, where the launcher passes it on
   * @throws IllegalStateException if this communicator is closed
   */
  public void abort(int code) {
    Comms.abort(membership.openGroup("abort()").comm(), code);
  }

  /**
   * Collective. Frees this communicator; what was made from it stays usable. A second call does
   * nothing, nor does a call on {@link Mpi#world}.
   */
  @Override
  public void close() {
    if (closeable) {
      membership.resource().close();
    }
  }

  /** {@return the rank and size, in no fixed format} */
  @Override
  public String toString() {
    return "Communicator[rank " + rank() + " of " + size() + "]";
  }

  private long allReduceBits(ElementType type, long bits, Reduction reduction) {
    Group group = enter(Collective.ALL_REDUCE);
    try {
      return group.inPlace().allReduce(type, bits, reduction);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  private void allReduceAny(
      RmaElement<?> element, Object values, long offset, long count, Reduction reduction) {
    Group group = enter(Collective.ALL_REDUCE);
    try {
      group.inPlace().allReduce(ElementType.of(element), values, offset, count, reduction);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  private void broadcastAny(
      RmaElement<?> element, int root, Object values, long offset, long count) {
    Group group = enter(Collective.BROADCAST);
    try {
      group.inPlace().broadcast(ElementType.of(element), root, values, offset, count);
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  @SuppressWarnings("unchecked") // The arrays are made for the element type.
  private static <T> List<T> typed(List<Object> arrays) {
    return (List<T>) arrays;
  }

  private <R> R gathered(Collective call, Function<GatheringCollectives, R> body) {
    Group group = enter(call);
    try {
      return body.apply(group.gathering());
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  @SuppressWarnings({
    "unchecked",
    "TypeParameterUnusedInFormals"
  }) // The codec makes values of its type.
  private <R> R onValues(
      Collective call, Codec<?> codec, int root, Function<ValueCollective, Object> body) {
    Group group = enter(call);
    try {
      Format format = codec == null ? null : codec.format;
      return (R)
          body.apply(
              new ValueCollective(
                  call, group.agreement(), group.inPlace(), group.gathering(), format, root));
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    } finally {
      group.lock().release();
    }
  }

  private Group enter(Collective call) {
    Group group = membership.intragroup(call);
    group.enter(call);
    return group;
  }

  private Communicator derive(Collective call, Runnable check, LongUnaryOperator make) {
    return new Communicator(membership.derive(call, check, make), true);
  }
}
