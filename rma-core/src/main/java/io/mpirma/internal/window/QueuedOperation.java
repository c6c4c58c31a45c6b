package io.mpirma.internal.window;

import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.ElementType;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A window operation that is checked now, and started and flushed later by another thread. Between
 * {@link #hold} and {@link #release}, closing the window waits for it.
 *
 * @param kind what it does
 * @param storage the window
 * @param rank the target
 * @param at the first byte at the target
 * @param in what a put writes or an add adds
 * @param out where a get or an add leaves what it read
 */
public record QueuedOperation(
    Operation kind, Storage storage, int rank, long at, @Nullable Buffer in, @Nullable Buffer out) {
  public static QueuedOperation put(Storage storage, int rank, long index, Object source) {
    return new QueuedOperation(
        Operation.PUT,
        storage,
        rank,
        check(true, storage, rank, index, source),
        wrap(source),
        null);
  }

  public static QueuedOperation get(Storage storage, int rank, long index, Object destination) {
    long at = check(false, storage, rank, index, destination);
    Loan.refuseConfined("get", view(destination));

    // Never MPI's to write: after a failed flush, nothing tells when it has stopped doing so.
    Buffer out = new Buffer(view(destination), storage.isDirect(rank));
    return new QueuedOperation(Operation.GET, storage, rank, at, null, out);
  }

  public static QueuedOperation add(
      Storage storage, int rank, long index, Object deltas, Object previous) {
    long at = storage.checkAdd(rank, index, deltas, previous);
    Buffer in = wrap(deltas);
    return new QueuedOperation(
        Operation.ADD,
        storage,
        rank,
        at,
        in,
        new Buffer(ElementType.view(previous).asSlice(0, in.bytes()), true));
  }

  private static long check(boolean put, Storage storage, int rank, long index, Object data) {
    return data instanceof MemorySegment segment
        ? storage.checkSegment(put, rank, index, segment)
        : storage.checkArray(put ? "put" : "get", rank, index, data, 0, Array.getLength(data));
  }

  private static Buffer wrap(Object data) {
    return new Buffer(view(data), true);
  }

  private static MemorySegment view(Object data) {
    return data instanceof MemorySegment segment ? segment : ElementType.view(data);
  }

  /** Whether its flush is an MPI call. */
  public boolean mayBlock() {
    return !storage.isAllDirect();
  }

  public long bytes() {
    return in != null ? in.bytes() : out != null ? out.bytes() : 0;
  }

  /** Whether the caller's memory is free as soon as it is submitted. */
  public boolean leavesMemoryFree() {
    return out == null && in != null && in.isOnHeap();
  }

  public long cost() {
    return (in == null ? 0 : in.cost()) + (out == null ? 0 : out.cost());
  }

  /** On the caller's thread: after this, memory that is copied and is only read may be reused. */
  public void hold() {
    storage.hold();
    try {
      if (in != null) {
        in.copyIn();
      }
    } catch (RuntimeException | Error e) {
      storage.release();
      throw e;
    }
  }

  public void start() {
    if (bytes() > 0) {
      storage.start(
          kind, rank, at, in == null ? 0 : in.address(), out == null ? 0 : out.address(), bytes());
    }
  }

  /** Completes this and every other started operation on the same window and rank. */
  public void flush() {
    storage.flush(rank);
  }

  /** After the flush. */
  public void finish() {
    if (out != null) {
      out.copyOut();
    }
  }

  /** With {@code reusable} false, MPI may still use the buffers, and they leak. */
  public void release(boolean reusable) {
    if (in != null) {
      in.release(reusable);
    }
    if (out != null) {
      out.release(reusable);
    }
    storage.release();
  }
}
