package io.mpirma;

import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Membership;
import java.util.function.LongUnaryOperator;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * A group of ranks. Its collectives run on a private duplicate, so they never meet a program's own
 * MPI calls.
 *
 * <p>Every rank must make the same collective calls in the same order; if they differ, every rank
 * gets a {@link CollectiveMismatchException}. Any thread may call them, one at a time. They ignore
 * interrupts, do not hold a virtual thread's carrier while they wait for a peer, and throw {@link
 * IllegalStateException} once the communicator is closed.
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
    Group group = membership.intragroup(Collective.ALL_GATHER);
    return group.collectively(Collective.ALL_GATHER, () -> group.agreement().gather(value));
  }

  /**
   * Collective. Makes a communicator of the same ranks, with its own order of collectives.
   *
   * @return the duplicate, to be closed
   */
  public Communicator duplicate() {
    return derive(Collective.DUPLICATE, Comms::duplicate);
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
        comm -> {
          long culprit = membership.group().agreement().max(color < 0 ? rank() : -1)[0];
          if (culprit >= 0) {
            throw new IllegalArgumentException(
                "rank " + culprit + " passed a negative color to split; a color is 0 or more");
          }
          return Comms.split(comm, color, key);
        });
  }

  /**
   * Collective. Groups the ranks that can share memory, for {@link Window#allocateShared}.
   *
   * @return the ranks of this host, to be closed
   */
  public Communicator splitByHost() {
    return derive(Collective.SPLIT_BY_HOST, Comms::splitByHost);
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

  private Communicator derive(Collective call, LongUnaryOperator make) {
    return new Communicator(membership.derive(call, make), true);
  }
}
