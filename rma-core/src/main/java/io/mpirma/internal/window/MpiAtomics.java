package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.OneSided;
import io.mpirma.internal.ffi.Op;
import io.mpirma.internal.progress.BrokenProtocol;

/**
 * By MPI's calls, on signed words. The standard does not promise that different operations are
 * atomic against each other; {@code doctor} checks it, and {@link LockedAtomics} serves where it is
 * known to fail.
 */
final class MpiAtomics implements WordAtomics {
  private static final int PREVIOUS = Slots.SCRATCH + Long.BYTES;
  private static final int EXPECTED = PREVIOUS + Long.BYTES;

  private final CallPath calls;
  private final long[] starts;
  private final long win;
  private final boolean floating;

  MpiAtomics(Region region, CallPath calls) {
    this.calls = calls;
    this.starts = region.starts();
    this.win = region.win().handle();
    this.floating = region.kind() == ElementType.FLOAT64;
  }

  @Override
  public long read(int rank, long index) {
    return fetch(Op.NO_OP, rank, index, 0);
  }

  @Override
  public long reduce(int rank, long index, long bits, Reduction reduction) {
    if (!floating) {
      return fetch(Op.of(reduction), rank, index, bits);
    }
    // MPI's minimum and maximum treat NaN and -0.0 differently by build.
    return reduction == Reduction.SUM
        ? calls.scalar(Operation.ADD, rank, displacement(rank, index), bits)
        : reduceBySwapping(true, rank, index, bits, reduction);
  }

  @Override
  public long swap(int rank, long index, long bits) {
    return fetch(Op.REPLACE, rank, index, bits);
  }

  @Override
  public long compareAndSwap(int rank, long index, long expected, long bits) {
    try {
      long slot = calls.enter();
      try {
        ALL.set(JAVA_LONG_UNALIGNED, slot + Slots.SCRATCH, bits);
        ALL.set(JAVA_LONG_UNALIGNED, slot + EXPECTED, expected);
        OneSided.compareAndSwap(
            slot + Slots.SCRATCH,
            slot + EXPECTED,
            slot + PREVIOUS,
            rank,
            displacement(rank, index),
            win);
        calls.flush(rank);
        return ALL.get(JAVA_LONG_UNALIGNED, slot + PREVIOUS);
      } finally {
        calls.leave(slot);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private long fetch(Op op, int rank, long index, long bits) {
    try {
      long slot = calls.enter();
      try {
        return fetchIn(slot, op, rank, index, bits);
      } finally {
        calls.leave(slot);
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  long fetchIn(long slot, Op op, int rank, long index, long bits) {
    ALL.set(JAVA_LONG_UNALIGNED, slot + Slots.SCRATCH, bits);
    OneSided.fetchAndOp(
        op,
        slot + Slots.SCRATCH,
        slot + PREVIOUS,
        Handles.INT64,
        rank,
        displacement(rank, index),
        win);
    calls.flush(rank);
    return ALL.get(JAVA_LONG_UNALIGNED, slot + PREVIOUS);
  }

  private long displacement(int rank, long index) {
    return starts[rank] + index * Long.BYTES;
  }
}
