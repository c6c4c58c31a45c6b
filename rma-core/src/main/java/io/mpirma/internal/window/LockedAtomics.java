package io.mpirma.internal.window;

import io.mpirma.Reduction;
import io.mpirma.internal.collective.Arithmetic;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Op;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import java.util.function.LongUnaryOperator;

/**
 * For an MPI whose atomics do not mix: every write holds a lock, which is the owner's last word.
 */
final class LockedAtomics implements WordAtomics {
  private final CallPath calls;
  private final MpiAtomics mpi;
  private final Group group;
  private final long[] lengths;
  private final boolean floating;

  LockedAtomics(Region region, CallPath calls, MpiAtomics mpi) {
    this.calls = calls;
    this.mpi = mpi;
    this.group = region.group();
    this.lengths = region.lengths();
    this.floating = region.kind() == ElementType.FLOAT64;
  }

  @Override
  public long read(int rank, long index) {
    return mpi.read(rank, index);
  }

  @Override
  public long reduce(int rank, long index, long bits, Reduction reduction) {
    return update(
        rank, index, previous -> Arithmetic.applyToBits(floating, reduction, previous, bits));
  }

  @Override
  public long swap(int rank, long index, long bits) {
    return update(rank, index, _ -> bits);
  }

  @Override
  public long compareAndSwap(int rank, long index, long expected, long bits) {
    return update(rank, index, previous -> previous == expected ? bits : previous);
  }

  /** In one slot, so that a close cannot come between the lock and its release. */
  private long update(int rank, long index, LongUnaryOperator change) {
    try {
      long lock = lengths[rank] - 1;
      long slot = calls.enter();
      try {
        group.awaitPeer(
            () -> mpi.fetchIn(slot, Op.REPLACE, rank, lock, 1) == 0,
            new Awaited(group.rank(), () -> "for an atomic on rank " + rank));
        try {
          long previous = mpi.fetchIn(slot, Op.NO_OP, rank, index, 0);
          mpi.fetchIn(slot, Op.REPLACE, rank, index, change.applyAsLong(previous));
          return previous;
        } finally {
          mpi.fetchIn(slot, Op.REPLACE, rank, lock, 0);
        }
      } finally {
        calls.leave(slot);
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }
}
