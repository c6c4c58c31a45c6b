package io.mpirma.internal.collective;

import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.progress.Network;
import java.lang.foreign.Arena;
import org.checkerframework.checker.nullness.qual.Nullable;

/** The way to each rank of a group: MPI at first, and later shared memory within a host. */
final class Links {
  /** Most waits end within this many polls, which a call into MPI would delay. */
  private static final int POLLS_WITHOUT_MPI = 64;

  private static final int ROUNDS_WITHOUT_MPI = 16;

  private final Topology topology;
  private final int rank;
  private final Network network;
  private final MpiLink mpi;
  private @Nullable SharedLink shared;
  private @Nullable Arena mapping;
  private int idlePolls;
  private int rounds;

  Links(long comm, Topology topology, Network network) {
    this.topology = topology;
    this.rank = Comms.rank(comm);
    this.network = network;
    this.mpi = new MpiLink(comm);
  }

  Link to(int peer) {
    SharedLink near = shared;
    return near != null && topology.shareHost(rank, peer) ? near : mpi;
  }

  /**
   * Returns {@code moved}. A rank that waits on memory must still let MPI work, for others' sake.
   */
  boolean polled(boolean moved) {
    if (moved) {
      idlePolls = 0;
    } else if (idlePolls < POLLS_WITHOUT_MPI) {
      idlePolls++;
    } else if (shared != null) {
      network.serve();
    }
    return moved;
  }

  /**
   * A rank that always arrives last never waits, but its program's own MPI calls may be pending.
   */
  void endRound() {
    if (shared != null && ++rounds % ROUNDS_WITHOUT_MPI == 0) {
      network.serve();
    }
  }

  /** Whether all that was sent will arrive without this rank's help. */
  boolean isFlushed() {
    return mpi.isFlushed();
  }

  /** Within a collective. Moves to shared memory if every host can, and else stays with MPI. */
  @SuppressWarnings("MustBeClosedChecker") // The mapping is closed by free.
  void share(Agreement agreement, int roundBytes) {
    int[] beside = topology.ranksBeside(rank);
    boolean alone = beside.length == 1;
    MemoryFile own = rank == beside[0] && !alone ? MemoryFile.create() : MemoryFile.NONE;
    long[] all = agreement.gather(own.process(), own.descriptor(), own.mark());
    int at = 3 * beside[0];
    Arena arena = Arena.ofShared();
    mapping = arena;
    long base =
        alone || !Settings.direct()
            ? 0
            : new MemoryFile(all[at], all[at + 1], all[at + 2])
                .map(SharedLink.bytes(beside.length, roundBytes), arena);
    if (agreement.max(base == 0 && !alone ? 1 : 0)[0] == 0 && !alone) {
      shared = new SharedLink(base, beside, rank, roundBytes);
    }
    own.close();
  }

  void free() {
    mpi.free();
    if (mapping != null) {
      mapping.close();
    }
  }
}
