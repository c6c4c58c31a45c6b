package io.mpirma.async;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import io.mpirma.device.DeviceBuffer;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.collective.Arguments;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.collective.InPlaceCollectives;
import io.mpirma.internal.device.DeviceLoan;
import io.mpirma.internal.device.DeviceRange;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.window.Bounds;
import io.mpirma.internal.window.Buffer;
import io.mpirma.internal.window.QueuedOperation;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.nullness.qual.NonNull;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Window operations and tagged messages that return at once with a future. Any thread submits them.
 * A thread that waits in this library drives them itself, and otherwise the process's one progress
 * thread does. Only {@link #start}, {@link #quiesce} and {@link #close} are collective.
 *
 * <p><b>Buffers.</b> An array or heap segment that is only read is copied, and may be reused as
 * soon as the call returns. Leave a native segment, and anything that is written, alone until the
 * future completes. If its arena is closed meanwhile, what is read is still delivered, and a
 * request that writes fails. One that writes refuses a segment of a confined arena, with {@link
 * IllegalArgumentException}: use {@link java.lang.foreign.Arena#ofShared()}. A request on a native
 * segment, or one that writes, ignores {@code orTimeout}. Only a receive can be cancelled; a send
 * or put that times out still takes place.
 *
 * <p><b>Callbacks</b> run on the progress thread, or on one that ends the future or finds it
 * complete. They may submit requests, and one that throws fails only its own stage. They must not
 * block: on the progress thread, waiting for a future or calling a collective throws. {@link
 * #quiesce} and {@link #close} wait for those on the progress thread and for no others; join the
 * rest first.
 *
 * <p><b>Limits.</b> A submitter is slowed while the engine holds 256 MiB of sends and window
 * operations, and sends are slowed while their receiver holds 64 MiB of messages without a receive.
 * Both limits grow while nothing is taken, up to 4 GiB. The progress thread cannot wait; its
 * callbacks have 512 MiB of their own, and then get an exception.
 *
 * <p><b>Errors.</b> Arguments are checked at the call, with the exceptions of {@link Window}; a bad
 * tag is an {@link IllegalArgumentException}. A closed or failed engine throws {@link
 * IllegalStateException}. Later failures complete the future, as does the {@link
 * io.mpirma.RankFailedException} of a rank that has failed.
 */
@InheritableMustCall("close")
public final class ProgressEngine implements AutoCloseable {
  private static final int LARGEST_TAG = Integer.MAX_VALUE - 1;

  private static final VarHandle RANGE =
      Internals.field(DeviceBuffer.class, "range", DeviceRange.class);

  private final Group group;
  private final EngineTask task;
  private final Resource resource;

  private ProgressEngine(Group group, EngineTask task, Resource resource) {
    this.group = group;
    this.task = task;
    this.resource = resource;
  }

  /**
   * Collective. Starts an engine, whose messages never meet those of the program or of another
   * engine.
   *
   * @param comm the ranks
   * @return the engine
   * @throws IllegalStateException on every rank, if {@code comm} is an intercommunicator or a rank
   *     runs MPI below {@code MPI_THREAD_MULTIPLE}
   */
  public static ProgressEngine start(Communicator comm) {
    record Started(EngineTask task, Resource resource) {}
    Group group = Internals.membership(comm).intragroup(Collective.START_ENGINE);
    Started started =
        group.collectively(
            Collective.START_ENGINE,
            () -> {
              long single = group.agreement().max(Environment.hasThreads() ? -1 : group.rank())[0];
              if (single >= 0) {
                throw new IllegalStateException("rank " + single + Environment.LACKS_THREADS);
              }
              EngineTask task = new EngineTask(group);
              group.runtime().progress().add(task);
              EngineDrain drain = new EngineDrain(group, task);
              return new Started(
                  task,
                  Resource.open(group, Collective.CLOSE_ENGINE, _ -> "ProgressEngine", drain));
            });
    return new ProgressEngine(group, started.task(), started.resource());
  }

  /**
   * Sends a message. Those of one source and tag arrive in the order in which they were submitted.
   *
   * @param rank the destination, which may be this rank
   * @param tag from 0 to one below {@code Integer.MAX_VALUE}
   * @param data the bytes, which may be none
   * @return completes when the data has left; above 64 KiB, not before the receiver takes it
   */
  public CompletableFuture<@Nullable Void> send(int rank, int tag, byte[] data) {
    return send(rank, tag, MemorySegment.ofArray(data));
  }

  /**
   * As {@link #send(int, int, byte[])}, of a value. It is encoded before this returns.
   *
   * @param <T> the type of the value
   * @param rank the destination
   * @param tag the tag
   * @param codec the one that the receiver passes too
   * @param value the value
   * @return completes when the data has left
   */
  public <T extends @NonNull Object> CompletableFuture<@Nullable Void> send(
      int rank, int tag, Codec<T> codec, T value) {
    return send(rank, tag, Internals.format(codec).toMessage(value));
  }

  /**
   * As {@link #receive(int, int)}, of a value. A message that was not sent with this codec, or
   * whose constructor throws, is taken and fails the future.
   *
   * @param <T> the type of the value
   * @param source the sender
   * @param tag the tag
   * @param codec the one that the sender passes too
   * @return the value
   */
  @SuppressWarnings("unchecked") // The codec makes values of its type.
  public <T extends @NonNull Object> CompletableFuture<T> receive(
      int source, int tag, Codec<T> codec) {
    Format format = Internals.format(codec);
    return receive(source, tag).thenApply(message -> (T) format.fromMessage(message.data()));
  }

  /**
   * As {@link #send(int, int, byte[])}, from a segment.
   *
   * @param rank the destination
   * @param tag the tag
   * @param data the bytes, fewer than 2 GiB
   * @return completes when the segment may be reused
   */
  public CompletableFuture<@Nullable Void> send(int rank, int tag, MemorySegment data) {
    checkMessage("send", rank, tag, data, false);
    return Submission.submit(new Send(task, rank, tag, data, null));
  }

  /**
   * As {@link #send(int, int, byte[])}, from device memory. It is staged through pinned memory.
   *
   * @param rank the destination
   * @param tag the tag
   * @param data the bytes, fewer than 2 GiB
   * @return completes when the buffer may be reused
   */
  public CompletableFuture<@Nullable Void> send(int rank, int tag, DeviceBuffer data) {
    DeviceRange range = checkMessage("send", rank, tag, data);
    return Submission.submit(new Send(task, rank, tag, MemorySegment.NULL, range));
  }

  /**
   * As {@link #receive(int, int, MemorySegment)}, into device memory.
   *
   * @param source the sender
   * @param tag the tag
   * @param into receives the bytes
   * @return the message's length
   */
  public CompletableFuture<Receipt> receive(int source, int tag, DeviceBuffer into) {
    checkPeer("receive", source, tag);
    return Submission.submit(
        Receive.into(task, source, tag, new DeviceLoan(rangeOf("receive", into))));
  }

  /**
   * Receives a message of any size. A message goes to the oldest matching receive that has not been
   * withdrawn, whether or not anything still waits for that future.
   *
   * <p>Until a message is matched to it, {@code cancel} or {@code orTimeout} withdraws the receive;
   * after that, those have no effect. It is withdrawn too when every stage that its future's
   * methods made has been cancelled or has timed out, unless one is a {@code copy()}.
   *
   * @param source the sender
   * @param tag the tag
   * @return the message
   */
  public CompletableFuture<Delivery> receive(int source, int tag) {
    checkPeer("receive", source, tag);
    return Submission.submit(Receive.intoArray(task, source, tag));
  }

  /**
   * As {@link #receive(int, int)}, into the start of a segment. A larger message fails the future
   * with {@link IllegalArgumentException}, and stays for another receive.
   *
   * @param source the sender
   * @param tag the tag
   * @param into receives the bytes
   * @return the message's length
   */
  public CompletableFuture<Receipt> receive(int source, int tag, MemorySegment into) {
    checkPeer("receive", source, tag);
    return receiveInto(source, tag, into);
  }

  /**
   * As {@link #receive(int, int)}, from any rank.
   *
   * @param tag the tag
   * @return the message
   */
  public CompletableFuture<Delivery> receiveAny(int tag) {
    checkPeer("receiveAny", 0, tag);
    return Submission.submit(Receive.intoArray(task, Receive.ANY_SOURCE, tag));
  }

  /**
   * As {@link #receive(int, int, MemorySegment)}, from any rank.
   *
   * @param tag the tag
   * @param into receives the bytes
   * @return the message's source and length
   */
  public CompletableFuture<Receipt> receiveAny(int tag, MemorySegment into) {
    checkPeer("receiveAny", 0, tag);
    return receiveInto(Receive.ANY_SOURCE, tag, into);
  }

  /**
   * Writes an array to a window. Operations that wait for one target share one flush; those on the
   * same elements take effect in the order in which they were submitted. Closing the window waits
   * for them.
   *
   * @param <T> the window's array type
   * @param window a window of any communicator
   * @param rank the target, in the window's communicator
   * @param index the target's first element
   * @param source the values
   * @return completes when the values are at the target
   */
  public <T extends @NonNull Object> CompletableFuture<@Nullable Void> put(
      Window<T> window, int rank, long index, T source) {
    return submit(QueuedOperation.put(Internals.storage(window), rank, index, source));
  }

  /**
   * As {@link #put(Window, int, long, Object)}, from a segment.
   *
   * @param window the window
   * @param rank the target
   * @param index the target's first element
   * @param source the values, in native byte order
   * @return completes when the values are at the target
   */
  public CompletableFuture<@Nullable Void> put(
      Window<?> window, int rank, long index, MemorySegment source) {
    return submit(QueuedOperation.put(Internals.storage(window), rank, index, source));
  }

  /**
   * Reads from a window into an array, in the manner of {@link #put(Window, int, long, Object)}.
   *
   * @param <T> the window's array type
   * @param window the window
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values
   * @return completes when the values are in place
   */
  public <T extends @NonNull Object> CompletableFuture<@Nullable Void> get(
      Window<T> window, int rank, long index, T destination) {
    return submit(QueuedOperation.get(Internals.storage(window), rank, index, destination));
  }

  /**
   * As {@link #get(Window, int, long, Object)}, into a segment.
   *
   * @param window the window
   * @param rank the target
   * @param index the target's first element
   * @param destination receives the values, in native byte order
   * @return completes when the values are in place
   */
  public CompletableFuture<@Nullable Void> get(
      Window<?> window, int rank, long index, MemorySegment destination) {
    return submit(QueuedOperation.get(Internals.storage(window), rank, index, destination));
  }

  /**
   * Adds to consecutive elements, as atomically as {@link Window#fetchAdd} and in the manner of
   * {@link #put(Window, int, long, Object)}.
   *
   * @param <T> the window's array type
   * @param window the window
   * @param rank the target
   * @param index the target's first element
   * @param deltas what to add to each element
   * @param previous receives each element's value before its add
   * @return completes when the sums are at the target and {@code previous} is filled
   */
  public <T extends @NonNull Object> CompletableFuture<@Nullable Void> fetchAdd(
      Window<T> window, int rank, long index, T deltas, T previous) {
    return submit(QueuedOperation.add(Internals.storage(window), rank, index, deltas, previous));
  }

  /**
   * Reduces part of the ranks' arrays in place, as {@link Communicator#allReduce(RmaElement,
   * Object, int, int, Reduction)} does. Every rank must submit the same ones in the same order. Any
   * number may be under way, beside the communicator's blocking collectives. It cannot be
   * cancelled.
   *
   * @param <T> the primitive array type that carries the elements
   * @param element the element type
   * @param values this rank's values, and then the result; leave that part alone until then
   * @param offset the first element; it may differ by rank
   * @param count the number of elements, the same on every rank
   * @param reduction how to combine them
   * @return completes when the result is in place. If any rank's arguments are wrong or differ, it
   *     fails on every rank with an {@link IllegalArgumentException}, and nothing is written.
   */
  public <T extends @NonNull Object> CompletableFuture<@Nullable Void> allReduce(
      RmaElement<T> element, T values, int offset, int count, Reduction reduction) {
    return Submission.submit(
        new Reduce(
            task,
            null,
            on -> on.allReduce(ElementType.of(element), values, offset, count, reduction)));
  }

  /**
   * As {@link #allReduce(RmaElement, Object, int, int, Reduction)}, on a segment of any size.
   *
   * @param element the element type
   * @param values this rank's values in native byte order, and then the result
   * @param reduction how to combine them
   * @return completes when the result is in place
   */
  public CompletableFuture<@Nullable Void> allReduce(
      RmaElement<?> element, MemorySegment values, Reduction reduction) {
    ElementType type = ElementType.of(element);
    long fault = Arguments.checkWrittenLater(type, values);
    if (fault != 0) {
      return Submission.submit(new Reduce(task, null, on -> on.refuseAllReduce(fault)));
    }
    Buffer buffer = new Buffer(values, true);
    return Submission.submit(
        new Reduce(
            task,
            buffer,
            on -> on.allReduce(type, buffer.segment(), 0, InPlaceCollectives.WHOLE, reduction)));
  }

  /**
   * Collective. A barrier that first waits for every request of this engine, receives included, and
   * for those that callbacks submit meanwhile.
   *
   * @throws io.mpirma.CollectiveMismatchException on every rank, if one is in another collective
   */
  public void quiesce() {
    resource.checkOpen("quiesce", "engine");
    // First, or a rank would wait for ever for a message from one that threw and is closing.
    group.meet(Collective.QUIESCE);

    PendingRequests pending = task.pending;
    Awaited wait = new Awaited(group.rank(), () -> "in quiesce() for " + pending.describeOldest());
    if (!group.runtime().waiter().await(task.ended::isSettled, wait)) {
      throw group.agreement().giveUp(wait);
    }
    group.meet(Collective.QUIESCE);
    pending.requireRunning();
  }

  /** {@return the messages and bytes so far, for each rank in order} It also works after close. */
  public List<Traffic> traffic() {
    return task.meter.read();
  }

  /**
   * Collective. Refuses new requests except from callbacks on the progress thread, and drains until
   * nothing more can happen on any rank. A second call does nothing.
   *
   * @throws IllegalStateException on every rank, after closing, if a send was never received or a
   *     receive never sent to; it gives ranks and tags, and futures still pending fail likewise
   * @throws io.mpirma.RmaException if the progress thread failed on any rank
   * @throws io.mpirma.CollectiveMismatchException on every rank, if one is in another collective
   */
  @Override
  public void close() {
    resource.close();
  }

  private CompletableFuture<Receipt> receiveInto(int source, int tag, MemorySegment into) {
    Loan.check("receive", into, true);
    Loan.refuseConfined("receive", into);
    return Submission.submit(Receive.into(task, source, tag, new Loan(into)));
  }

  EngineTask task() {
    return task;
  }

  void checkMessage(String call, int rank, int tag, MemorySegment data, boolean written) {
    checkPeer(call, rank, tag);
    Loan.check(call, data, written);
    checkSize(call, data.byteSize());
  }

  DeviceRange checkMessage(String call, int rank, int tag, DeviceBuffer data) {
    checkPeer(call, rank, tag);
    checkSize(call, data.byteSize());
    return rangeOf(call, data);
  }

  private static DeviceRange rangeOf(String call, DeviceBuffer buffer) {
    DeviceRange range = (DeviceRange) RANGE.get(buffer);
    range.memory().checkOpen(call);
    return range;
  }

  private static void checkSize(String call, long bytes) {
    if (bytes > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "%s of %s bytes exceeds the largest message, %s"
              .formatted(call, bytes, Integer.MAX_VALUE));
    }
  }

  private void checkPeer(String call, int rank, int tag) {
    Bounds.checkRank(call, rank, group.size());
    if (tag < 0 || tag > LARGEST_TAG) {
      throw new IllegalArgumentException(
          "%s has tag %s, but tags run from 0 to %s".formatted(call, tag, LARGEST_TAG));
    }
  }

  private CompletableFuture<@Nullable Void> submit(QueuedOperation operation) {
    return Submission.submit(new WindowRequest(task, operation));
  }
}
