package io.mpirma.internal.window;

import io.mpirma.AllocationException;
import io.mpirma.MpiException;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Libc;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.ffi.OneSided;
import io.mpirma.internal.ffi.Osc;
import io.mpirma.internal.ffi.Win;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.quirk.ContextIds;
import io.mpirma.internal.quirk.DisabledUcx;
import io.mpirma.internal.quirk.SiblingWindows;
import io.mpirma.internal.quirk.WrongSums;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Makes a window's storage, within a collective: one exchange of {@link Claim}s, MPI's allocation,
 * a vote on the outcome, and the search for the peers' memory.
 */
public final class Allocation {
  /**
   * A pair of cache lines. Odd sizes give unaligned bases on some builds, and a size of 0 gives a
   * junk one.
   */
  private static final int ALIGNMENT = 128;

  private final Group group;
  private final ElementType kind;
  private final long[] lengths;
  private final int[] neighbours;
  private final List<Claim> claims;
  private final boolean oneHost;

  /** Exchanges the claims. */
  public Allocation(Group group, ElementType kind, long length) {
    String refusal = group.refusalAsIntercommunicator();
    if (refusal != null) {
      throw new AllocationException(refusal);
    }
    group.consensus().requireSame(kind + " elements", null, AllocationException::new);
    this.neighbours = group.topology().ranksBeside(group.rank());
    Claim own = Claim.ofThisRank(length, neighbours.length > 1);
    this.claims = Claim.fromWords(group.agreement().gather(own.words()));
    this.group = group;
    this.kind = kind;
    this.lengths = claims.stream().mapToLong(Claim::length).toArray();
    this.oneHost = neighbours.length == group.size();
  }

  /**
   * Allocates with {@code MPI_Win_allocate_shared} if {@code shared}. Throws on every rank or on
   * none.
   */
  public Storage allocate(boolean shared) {
    Admission.check(claims, kind, () -> shared || !getsUcx());
    if (shared && !oneHost) {
      long smallest = -group.agreement().max(-neighbours.length)[0];
      long rank = group.agreement().max(neighbours.length == smallest ? group.rank() : 0)[0];
      throw new AllocationException(
          "allocateShared needs all %s ranks on one host, but rank %s's has %s of them; use"
                  .formatted(group.size(), rank, smallest)
              + " allocate, or a communicator from splitByHost()");
    }
    long bytes = padded(group.rank());
    Win win = open(bytes, shared);
    boolean backed = Libc.populate(win.base(), bytes);
    if (backed) {
      Memory.ALL.asSlice(win.base(), bytes).fill((byte) 0);
    }
    boolean unified = win.isUnified();
    if (!unified) {
      OneSided.sync(win.handle()); // Copies the zeros from the private copy to the public one.
    }
    VarHandle.fullFence(); // The zeros are visible before the vote says so.

    Outcome outcome = vote(-1, backed ? -1 : group.rank(), unified, Settings.direct());
    if (outcome.refused() >= 0) {
      throw refusedByMpi(
          outcome.refused(), shared, null); // Leaks the window: freeing it would need that rank.
    }
    if (outcome.unbacked() >= 0) {
      free(group, win);
      throw new AllocationException(
          "rank %s's host ran out of memory, or of room in %s, while backing its %s"
              .formatted(
                  outcome.unbacked(),
                  HostCapacity.sharedFolder(),
                  Admission.size((double) padded(outcome.unbacked()))));
    }
    return new Storage(locate(win, outcome));
  }

  /** The caller must vote next, as the ranks on which this throws do. */
  private Win open(long bytes, boolean shared) {
    try {
      return group.allocating(
          () -> {
            ContextIds.requireOne(group.comm(), "a window");
            return SiblingWindows.keptApart(
                neighbours.length,
                group.size(),
                () -> Win.open(group.comm(), bytes, shared, WrongSums.windowHints()));
          });
    } catch (MpiException e) {
      long[] worst =
          group.agreement().maxAfterFailure(group.runtime().waiter(), group.rank(), -1, 1, 1);
      throw refusedByMpi(worst == null ? group.rank() : (int) worst[0], shared, e);
    }
  }

  /** Within a collective. */
  static void free(Group group, Win win) {
    group.blocking(
        () -> {
          win.free();
          return true;
        });
  }

  /**
   * Open MPI's {@code osc ucx} keeps a window in System V memory. Only a window tells if it is
   * used.
   */
  private boolean getsUcx() {
    if (!MpiLibrary.loaded().isOpenMpi()) {
      return false;
    }
    Win trial = open(ALIGNMENT, false);
    int refused = vote(-1, -1, true, true).refused();
    if (refused >= 0) {
      throw refusedByMpi(refused, false, null);
    }
    boolean ucx = trial.component() == Osc.UCX;
    free(group, trial);
    return ucx;
  }

  /** Decides which ranks are reached directly. */
  private Region locate(Win win, Outcome outcome) {
    PeerMemory peers = new PeerMemory(group, win, this::padded);
    long[] starts = new long[lengths.length];
    Arrays.setAll(starts, rank -> alignUp(peers.baseAtOwner(rank)) - peers.baseAtOwner(rank));
    long[] bases = IntStream.of(neighbours).mapToLong(peers::base).toArray();
    // All or none, so that the two ends of a ring's lane take the same path.
    boolean mapped =
        group.agreement().max(LongStream.of(bases).anyMatch(base -> base == 0) ? 1 : 0)[0] == 0;
    long[] addresses = new long[lengths.length];
    for (int i = 0; i < neighbours.length && outcome.unified() && outcome.direct(); i++) {
      int rank = neighbours[i];
      addresses[rank] = mapped || rank == group.rank() ? bases[i] + starts[rank] : 0;
    }
    boolean direct = LongStream.of(addresses).allMatch(address -> address != 0);
    // Open MPI's osc ucx needs its target's help even where the memory is mapped.
    Osc component = win.component();
    boolean local =
        direct
            || group.size() == 1
            || (oneHost
                && (component == Osc.NONE ? mapped : component == Osc.SM || component == Osc.RDMA));
    boolean polled = !direct && Settings.progress().orElse(!local);
    return new Region(
        group, win, kind, lengths, starts, addresses, outcome.unified(), !local, polled);
  }

  /** The highest rank at fault or -1, and what holds on every rank. */
  private record Outcome(int refused, int unbacked, boolean unified, boolean direct) {}

  private Outcome vote(int refused, int unbacked, boolean unified, boolean direct) {
    long[] worst = group.agreement().max(refused, unbacked, unified ? 0 : 1, direct ? 0 : 1);
    return new Outcome((int) worst[0], (int) worst[1], worst[2] == 0, worst[3] == 0);
  }

  private RuntimeException refusedByMpi(int rank, boolean shared, @Nullable Throwable cause) {
    String message =
        "MPI refused the window on rank "
            + rank
            + (cause == null ? "" : " (" + cause.getMessage() + ")")
            + (shared ? "; it may offer no shared windows as configured, so use allocate" : "")
            + (oneHost ? "" : DisabledUcx.cure());
    return cause == null
        ? new AllocationException(message)
        : new AllocationException(message, cause);
  }

  /** With room to align the elements, and after them for the mark of {@link PeerMemory}. */
  private long padded(int rank) {
    return alignUp(lengths[rank] << kind.shift) + 2 * ALIGNMENT;
  }

  private static long alignUp(long bytes) {
    return (bytes + ALIGNMENT - 1) & -ALIGNMENT;
  }
}
