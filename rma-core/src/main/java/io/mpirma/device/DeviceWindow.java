package io.mpirma.device;

import io.mpirma.AllocationException;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.window.Bounds;
import java.lang.foreign.MemorySegment;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.mustcall.qual.NotOwning;
import org.checkerframework.checker.nullness.qual.NonNull;

/**
 * An array in each rank's device memory that every rank can reach. It has the verbs, checks and
 * exceptions of {@link Window}, and each call is complete at the target on return. Any thread may
 * use it.
 *
 * <p>Under CUDA, a put or get within a host is one copy between the devices. Any other is staged
 * through pinned memory, and served also while its target computes or sleeps.
 *
 * @param <T> the primitive array type that carries the elements
 */
@InheritableMustCall("close")
public final class DeviceWindow<T extends @NonNull Object> implements AutoCloseable {
  private final RmaElement<T> element;
  private final ElementType kind;
  private final DeviceStorage storage;

  private DeviceWindow(Device device, RmaElement<T> element, long[] lengths) {
    this.element = element;
    this.kind = ElementType.of(element);
    this.storage = new DeviceStorage(device, "DeviceWindow[" + element.name() + "]", kind, lengths);
  }

  /**
   * Collective over the device's ranks. Allocates zeroed memory on each.
   *
   * @param <T> the primitive array type that carries the elements
   * @param device this rank's device
   * @param element the element type, the same on every rank
   * @param length this rank's length
   * @return the window
   * @throws AllocationException on every rank, if the types differ, a length is negative, or a
   *     device has no room
   */
  @SuppressWarnings({
    "mustcall",
    "required.method.not.called",
    "type.argument"
  }) // The caller closes what is made.
  public static <T extends @NonNull Object> DeviceWindow<T> allocate(
      Device device, RmaElement<T> element, long length) {
    device.resource.checkOpen("allocate", "device");
    return device.resource.collectively(
        Collective.ALLOCATE_ON_DEVICE,
        () -> new DeviceWindow<>(device, element, agree(device.group, element, length)));
  }

  private static long[] agree(Group group, RmaElement<?> element, long length) {
    String fault =
        element == null
            ? "the element type is null"
            : length < 0 || length > Long.MAX_VALUE / Long.BYTES
                ? "a length runs from 0 to what the device holds, and is not " + length
                : null;
    group.consensus().requireSame(element + " elements", fault, AllocationException::new);
    return group.agreement().gather(length);
  }

  /**
   * Writes a whole buffer of this window's device.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values
   */
  public void put(int rank, long index, DeviceBuffer source) {
    storage.transfer(true, rank, index, source.range);
  }

  /**
   * Writes a whole array.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values
   */
  public void put(int rank, long index, T source) {
    storage.transfer(true, rank, index, kind.view("put", source));
  }

  /**
   * Writes a whole segment, in native byte order.
   *
   * @param rank the target
   * @param index the target's first element
   * @param source the values
   */
  public void put(int rank, long index, MemorySegment source) {
    storage.transfer(true, rank, index, source);
  }

  /**
   * Fills a buffer of this window's device.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   */
  public void get(int rank, long index, DeviceBuffer destination) {
    storage.transfer(false, rank, index, destination.range);
  }

  /**
   * Fills an array.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   */
  public void get(int rank, long index, T destination) {
    storage.transfer(false, rank, index, kind.view("get", destination));
  }

  /**
   * Fills a segment, in native byte order.
   *
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   */
  public void get(int rank, long index, MemorySegment destination) {
    storage.transfer(false, rank, index, destination);
  }

  /**
   * Adds to consecutive elements. Each add is atomic against other {@code fetchAdd}s, but not
   * against puts or kernels.
   *
   * @param rank the target
   * @param index the target's first element
   * @param deltas what to add to each element
   * @param previous receives each element's value before its add
   */
  public void fetchAdd(int rank, long index, T deltas, T previous) {
    storage.fetchAdd(rank, index, kind.view("fetchAdd", deltas), kind.view("fetchAdd", previous));
  }

  /**
   * {@return a view of this rank's part, which needs no close} It also works after a rank has
   * failed.
   */
  @SuppressWarnings("required.method.not.called") // A view owns nothing.
  public @NotOwning DeviceBuffer local() {
    storage.own.checkOpen("local");
    return new DeviceBuffer(storage.own, false);
  }

  /** {@return this rank's length} */
  public long length() {
    return length(storage.group.rank());
  }

  /**
   * Lengths may differ by rank.
   *
   * @param rank any rank
   * @return its length
   */
  public long length(int rank) {
    Bounds.checkRank("length", rank, storage.lengths.length);
    return storage.lengths[rank];
  }

  /**
   * Says which path puts and gets take.
   *
   * @param rank the target
   * @return true for one copy between devices, and false for staging
   */
  public boolean isDirect(int rank) {
    return storage.isDirect(rank);
  }

  /** {@return the element type} */
  public RmaElement<T> element() {
    return element;
  }

  /** Collective. Waits for running operations, and frees the memory. A second call does nothing. */
  @Override
  public void close() {
    storage.resource.close();
  }

  /** {@return its type, length and device} */
  @Override
  public String toString() {
    return "DeviceWindow[" + element.name() + " x " + length() + " on " + storage.own.device + "]";
  }
}
