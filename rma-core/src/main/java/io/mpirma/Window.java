package io.mpirma;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.window.Allocation;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * An array on each rank of a communicator, which every rank can read, write and add to without the
 * owner taking part. Indices and lengths count elements.
 *
 * <p><b>Completion.</b> Every operation is complete when it returns: a put is in the target's
 * memory, and a get is in the caller's. Only allocation and {@link #close} are collective.
 *
 * <p><b>Races.</b> {@code fetchAdd} is atomic, per element, against every other {@code fetchAdd}.
 * Nothing else is: a {@code put} or {@code get} that overlaps another's write in place and time may
 * leave or see any mix of the bytes. Separate them with a barrier or a flag.
 *
 * <p><b>Threads.</b> Any number of platform or virtual threads may use a window, also while one
 * closes it.
 *
 * <p><b>Errors.</b> Before it writes anything, every operation throws {@link RankException} for a
 * rank outside the communicator, {@link RangeException} for a range outside the <em>target's</em>
 * length, and {@link IllegalStateException} once the window is closed. A failed MPI call throws
 * {@link MpiException}. Once a rank has failed, all but {@link #readLocal}, {@link #sync} and
 * {@link #close} throw {@link RankFailedException}.
 *
 * @param <T> the primitive array type that carries the elements
 */
@InheritableMustCall("close")
public abstract sealed class Window<T extends @NonNull Object> implements AutoCloseable {
  final Storage storage;
  private final Resource resource;
  private final RmaElement<T> element;

  private Window(Communicator comm, RmaElement<T> element, long length, boolean shared) {
    record Opened(Storage storage, Resource resource) {}
    String name = element.name();
    Collective call = shared ? Collective.ALLOCATE_SHARED : Collective.ALLOCATE;
    Group group = comm.membership.openGroup(call);
    Opened opened =
        group.collectively(
            call,
            () -> {
              Storage made =
                  new Allocation(group, ElementType.of(element), length).allocate(shared);
              return new Opened(
                  made,
                  Resource.open(
                      group,
                      Collective.CLOSE_WINDOW,
                      rank -> "Window[" + name + " x " + made.length(rank) + "]",
                      made));
            });
    this.storage = opened.storage();
    this.resource = opened.resource();
    this.element = element;
  }

  /**
   * Collective. Allocates a window with {@code MPI_Win_allocate}. Its memory is zero on every rank
   * before any rank returns. Ranks of this host whose memory MPI maps are then reached with plain
   * loads and stores, and if that is all of them, with CPU atomics.
   *
   * @param <T> the primitive array type that carries the elements
   * @param comm the ranks; it may be closed before the window
   * @param element the element type, the same on every rank
   * @param length this rank's length, which may be 0 and may differ from the others'
   * @return the window
   * @throws AllocationException on every rank, if on any the element type differs, the length is
   *     negative or more than the host can back, {@code comm} is an intercommunicator, or MPI runs
   *     below {@code MPI_THREAD_MULTIPLE}
   * @throws CollectiveMismatchException on every rank, if one is in another collective
   */
  public static <T extends @NonNull Object> Window<T> allocate(
      Communicator comm, RmaElement<T> element, long length) {
    return ofAny(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code byte} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfByte allocate(Communicator comm, RmaElement.OfByte element, long length) {
    return new OfByte(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code short} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfShort allocate(Communicator comm, RmaElement.OfShort element, long length) {
    return new OfShort(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code int} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfInt allocate(Communicator comm, RmaElement.OfInt element, long length) {
    return new OfInt(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code long} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfLong allocate(Communicator comm, RmaElement.OfLong element, long length) {
    return new OfLong(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code float} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfFloat allocate(Communicator comm, RmaElement.OfFloat element, long length) {
    return new OfFloat(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code double} scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfDouble allocate(Communicator comm, RmaElement.OfDouble element, long length) {
    return new OfDouble(comm, element, length, false);
  }

  /**
   * Collective. As {@link #allocate(Communicator, RmaElement, long)}, with {@code
   * MPI_Win_allocate_shared}. Operations on such a window are plain loads, stores and CPU atomics.
   *
   * @param <T> the primitive array type that carries the elements
   * @param comm ranks of one host; see {@link Communicator#splitByHost}
   * @param element the element type, the same on every rank
   * @param length this rank's length, which may be 0 and may differ from the others'
   * @return the window
   * @throws AllocationException on every rank, as for {@code allocate}, and if the ranks span hosts
   *     or MPI offers no shared windows
   * @throws CollectiveMismatchException on every rank, if one is in another collective
   */
  public static <T extends @NonNull Object> Window<T> allocateShared(
      Communicator comm, RmaElement<T> element, long length) {
    return ofAny(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code byte}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfByte allocateShared(Communicator comm, RmaElement.OfByte element, long length) {
    return new OfByte(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code short}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfShort allocateShared(Communicator comm, RmaElement.OfShort element, long length) {
    return new OfShort(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code int}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfInt allocateShared(Communicator comm, RmaElement.OfInt element, long length) {
    return new OfInt(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code long}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfLong allocateShared(Communicator comm, RmaElement.OfLong element, long length) {
    return new OfLong(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code float}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfFloat allocateShared(Communicator comm, RmaElement.OfFloat element, long length) {
    return new OfFloat(comm, element, length, true);
  }

  /**
   * Collective. As {@link #allocateShared(Communicator, RmaElement, long)}, with {@code double}
   * scalars.
   *
   * @param comm the ranks
   * @param element the element type
   * @param length this rank's length
   * @return the window
   */
  public static OfDouble allocateShared(
      Communicator comm, RmaElement.OfDouble element, long length) {
    return new OfDouble(comm, element, length, true);
  }

  @SuppressWarnings("unchecked") // Each case pairs an element with the leaf of its own carrier.
  private static <T extends @NonNull Object> Window<T> ofAny(
      Communicator comm, RmaElement<T> element, long length, boolean shared) {
    RmaElement<?> any = element;
    return switch (any) {
      case RmaElement.OfByte e -> (Window<T>) new OfByte(comm, e, length, shared);
      case RmaElement.OfShort e -> (Window<T>) new OfShort(comm, e, length, shared);
      case RmaElement.OfInt e -> (Window<T>) new OfInt(comm, e, length, shared);
      case RmaElement.OfLong e -> (Window<T>) new OfLong(comm, e, length, shared);
      case RmaElement.OfFloat e -> (Window<T>) new OfFloat(comm, e, length, shared);
      case RmaElement.OfDouble e -> (Window<T>) new OfDouble(comm, e, length, shared);
    };
  }

  /**
   * Writes a whole array. Complete at the target on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values
   */
  public final void put(int rank, long index, T source) {
    storage.put(rank, index, source, 0, Array.getLength(source));
  }

  /**
   * Writes part of an array. Complete at the target on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values
   * @param offset the first element of {@code source} to write
   * @param count the number of elements
   * @throws IndexOutOfBoundsException if {@code offset} and {@code count} do not fit the array
   */
  public final void put(int rank, long index, T source, int offset, int count) {
    storage.put(rank, index, source, offset, count);
  }

  /**
   * Writes a whole segment, of any size. Complete at the target on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values, in native byte order
   * @throws IllegalArgumentException if the segment is not a whole number of elements
   */
  public final void put(int rank, long index, MemorySegment source) {
    storage.put(rank, index, source);
  }

  /**
   * Fills a whole array. The data is in place on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   */
  public final void get(int rank, long index, T destination) {
    storage.get(rank, index, destination, 0, Array.getLength(destination));
  }

  /**
   * Fills part of an array. The data is in place on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   * @param offset the first element of {@code destination} to fill
   * @param count the number of elements
   * @throws IndexOutOfBoundsException if {@code offset} and {@code count} do not fit the array
   */
  public final void get(int rank, long index, T destination, int offset, int count) {
    storage.get(rank, index, destination, offset, count);
  }

  /**
   * Fills a whole segment, of any size. The data is in place on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values, in native byte order
   * @throws IllegalArgumentException if the segment is read-only or not a whole number of elements
   */
  public final void get(int rank, long index, MemorySegment destination) {
    storage.get(rank, index, destination);
  }

  /**
   * Adds to consecutive elements. Each add is atomic, but not the whole. Integers wrap. Complete at
   * the target on return.
   *
   * @param rank the target
   * @param index the target's first element
   * @param deltas what to add to each element
   * @param previous receives each element's value before its add; may be {@code deltas} itself
   * @throws IndexOutOfBoundsException if {@code previous} is shorter than {@code deltas}
   */
  public final void fetchAdd(int rank, long index, T deltas, T previous) {
    storage.fetchAdd(rank, index, deltas, previous);
  }

  /**
   * Copies out of this rank's own part, with no MPI call. Under {@link MemoryModel#SEPARATE}, call
   * {@link #sync} first.
   *
   * @param index the first element
   * @param destination receives as many values as it holds
   */
  public final void readLocal(long index, T destination) {
    storage.readLocal(index, destination, 0, Array.getLength(destination), false);
  }

  /**
   * As {@link #readLocal(long, Object)}, into part of an array.
   *
   * @param index the first element
   * @param destination receives the values
   * @param offset the first element of {@code destination} to fill
   * @param count the number of elements
   * @throws IndexOutOfBoundsException if {@code offset} and {@code count} do not fit the array
   */
  public final void readLocal(long index, T destination, int offset, int count) {
    storage.readLocal(index, destination, offset, count, false);
  }

  /**
   * As {@link #readLocal}, for polling: a loop of these sees a peer's write, and later reads see
   * whatever that peer completed before it. Across hosts, each call also serves the network.
   *
   * @param index the first element
   * @param destination receives as many values as it holds
   */
  public final void readLocalVolatile(long index, T destination) {
    storage.readLocal(index, destination, 0, Array.getLength(destination), true);
  }

  /** Calls {@code MPI_Win_sync}, which brings this rank's private copy up to date. */
  public final void sync() {
    storage.sync();
  }

  /** {@return the memory model, the same on every rank} */
  public final MemoryModel memoryModel() {
    return storage.isUnified() ? MemoryModel.UNIFIED : MemoryModel.SEPARATE;
  }

  /** {@return this rank's length} Like the other accessors, it also works after close. */
  public final long length() {
    return storage.length(storage.group().rank());
  }

  /**
   * {@return a rank's length} It is known locally.
   *
   * @param rank any rank of the communicator
   * @throws RankException if there is no such rank
   */
  public final long length(int rank) {
    return storage.length(rank);
  }

  /** {@return whether this rank's length is 0} */
  public final boolean isEmpty() {
    return length() == 0;
  }

  /** {@return the element type} */
  public final RmaElement<T> element() {
    return element;
  }

  /**
   * Collective. Waits for this process's running operations and for every rank, then ends the epoch
   * and frees the memory. A second call does nothing.
   *
   * @throws CollectiveMismatchException on every rank, if one is in another collective
   */
  @Override
  public final void close() {
    resource.close();
  }

  /** {@return the type, this rank's length and which ranks are reached how, in no fixed format} */
  @Override
  public final String toString() {
    return "Window[" + element + " x " + length() + ", " + storage.path() + "]";
  }

  /** A window of {@code byte} elements, with unboxed scalar operations. */
  public static final class OfByte extends Window<byte[]> {
    private OfByte(Communicator comm, RmaElement.OfByte element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, byte value) {
      storage.store(ElementType.INT8, rank, index, value);
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public byte get(int rank, long index) {
      return (byte) storage.load(ElementType.INT8, rank, index);
    }

    /**
     * Adds to one element atomically, wrapping on overflow. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public byte fetchAdd(int rank, long index, byte delta) {
      return (byte) storage.add(ElementType.INT8, rank, index, delta);
    }
  }

  /** A window of {@code short} elements, with unboxed scalar operations. */
  public static final class OfShort extends Window<short[]> {
    private OfShort(Communicator comm, RmaElement.OfShort element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, short value) {
      storage.store(ElementType.INT16, rank, index, value);
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public short get(int rank, long index) {
      return (short) storage.load(ElementType.INT16, rank, index);
    }

    /**
     * Adds to one element atomically, wrapping on overflow. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public short fetchAdd(int rank, long index, short delta) {
      return (short) storage.add(ElementType.INT16, rank, index, delta);
    }
  }

  /** A window of {@code int} elements, with unboxed scalar operations. */
  public static final class OfInt extends Window<int[]> {
    private OfInt(Communicator comm, RmaElement.OfInt element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, int value) {
      storage.store(ElementType.INT32, rank, index, value);
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public int get(int rank, long index) {
      return (int) storage.load(ElementType.INT32, rank, index);
    }

    /**
     * Adds to one element atomically, wrapping on overflow. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public int fetchAdd(int rank, long index, int delta) {
      return (int) storage.add(ElementType.INT32, rank, index, delta);
    }
  }

  /** A window of {@code long} elements, with unboxed scalar operations. */
  public static final class OfLong extends Window<long[]> {
    private OfLong(Communicator comm, RmaElement.OfLong element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, long value) {
      storage.store(ElementType.INT64, rank, index, value);
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public long get(int rank, long index) {
      return storage.load(ElementType.INT64, rank, index);
    }

    /**
     * Adds to one element atomically, wrapping on overflow. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public long fetchAdd(int rank, long index, long delta) {
      return storage.add(ElementType.INT64, rank, index, delta);
    }
  }

  /** A window of {@code float} elements, with unboxed scalar operations. */
  public static final class OfFloat extends Window<float[]> {
    private OfFloat(Communicator comm, RmaElement.OfFloat element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, float value) {
      storage.store(ElementType.FLOAT32, rank, index, Float.floatToRawIntBits(value));
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public float get(int rank, long index) {
      return Float.intBitsToFloat((int) storage.load(ElementType.FLOAT32, rank, index));
    }

    /**
     * Adds to one element atomically. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public float fetchAdd(int rank, long index, float delta) {
      return Float.intBitsToFloat(
          (int) storage.add(ElementType.FLOAT32, rank, index, Float.floatToRawIntBits(delta)));
    }
  }

  /** A window of {@code double} elements, with unboxed scalar operations. */
  public static final class OfDouble extends Window<double[]> {
    private OfDouble(Communicator comm, RmaElement.OfDouble element, long length, boolean shared) {
      super(comm, element, length, shared);
    }

    /**
     * Writes one element. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param value its new value
     */
    public void put(int rank, long index, double value) {
      storage.store(ElementType.FLOAT64, rank, index, Double.doubleToRawLongBits(value));
    }

    /**
     * {@return the value of one element}
     *
     * @param rank the target
     * @param index the element
     */
    public double get(int rank, long index) {
      return Double.longBitsToDouble(storage.load(ElementType.FLOAT64, rank, index));
    }

    /**
     * Adds to one element atomically. Complete at the target on return.
     *
     * @param rank the target
     * @param index the element
     * @param delta what to add
     * @return the value before the add
     */
    public double fetchAdd(int rank, long index, double delta) {
      return Double.longBitsToDouble(
          storage.add(ElementType.FLOAT64, rank, index, Double.doubleToRawLongBits(delta)));
    }
  }
}
