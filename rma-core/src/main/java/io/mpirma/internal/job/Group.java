package io.mpirma.internal.job;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.WordExchange;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The private duplicate of a communicator, on which ranks agree which collective they are in before
 * any of them blocks in MPI. It lives until the last {@link Resource} on it is closed.
 */
public final class Group {
  private static final long AFTER_FAILURE_NANOS = 5_000_000_000L;

  private final long comm;
  private final int rank;
  private final int size;
  private final boolean inter;
  private final Object family;
  private long order;
  private final ReentrantLock lock = new ReentrantLock();

  // Guarded by the lock.
  private Collective current = Collective.DUPLICATE;
  private long opened;
  private int users;
  private @Nullable Topology topology;

  private volatile @Nullable String whyBroken;

  /** Collective. Groups of one {@code family} descend from one call that wrapped a handle. */
  Group(long handle, Object family) {
    this.inter = Comms.isInter(handle);
    this.rank = Comms.rank(handle);
    this.size = Comms.size(handle);
    // Merged, so that both sides of an intercommunicator see the same agreement.
    this.comm = inter ? Comms.merge(handle) : Comms.duplicate(handle);
    this.family = family;
  }

  public long comm() {
    return comm;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return size;
  }

  /** Why an intercommunicator cannot serve; null for any other. */
  public @Nullable String refusalAsIntercommunicator() {
    return inter
        ? "rank "
            + rank
            + " passed an intercommunicator; join its two groups first with MPI_Intercomm_merge"
            + " (mpi.Intercomm.merge)"
        : null;
  }

  /** Collective. Gives this group a place among all groups that is the same on every rank. */
  void agreeOnOrder() {
    order = max(ThreadLocalRandom.current().nextLong())[0];
  }

  long order() {
    return order;
  }

  Object family() {
    return family;
  }

  /** Runs {@code body} once every rank is known to be in the same collective. */
  public <R> R collectively(Collective collective, Supplier<R> body) {
    return collectively(collective, 0, body);
  }

  /** A barrier that goes by the name of {@code collective}. */
  public void meet(Collective collective) {
    collectively(collective, () -> true);
  }

  <R> R collectively(Collective collective, long serial, Supplier<R> body) {
    Progress.refuseOnOwnThread(collective.toString());
    lock.lock();
    try {
      String why = whyBroken;
      if (why != null) {
        throw Failure.MISMATCH.of(collective + " on a broken communicator: " + why);
      }
      if (users == 0 || Lifecycle.isFinalized()) {
        throw new IllegalStateException(collective + " on a closed communicator");
      }
      current = collective;
      agree(collective.word(serial));
      return body.get();
    } finally {
      lock.unlock();
    }
  }

  private void agree(long word) {
    long[] extremes = max(word, -word);
    if (extremes[0] == -extremes[1]) {
      return;
    }
    long other = word == extremes[0] ? -extremes[1] : extremes[0];
    long[] words = gather(word);
    int peer = 0;
    while (words[peer] != other) {
      peer++;
    }
    ExitWatch.lingerWithPeersOf(comm);
    throw breakWith(
        "ranks are in different collectives: rank %d is in %s, rank %d is in %s. If a rank is"
                .formatted(rank, Collective.describe(word), peer, Collective.describe(other))
            + " closing because it threw, its exception is the cause");
  }

  /** Within a collective: the largest of each word over all ranks. */
  public long[] max(long... words) {
    return finish(WordExchange.reduce(comm, Handles.MAX, words));
  }

  /**
   * As {@link #max}, on a rank where an MPI collective has failed. Its peers may be stuck in that
   * call for good, so after a short wait this breaks the group and returns null.
   */
  public long @Nullable [] maxAfterFailure(long... words) {
    WordExchange exchange = WordExchange.reduce(comm, Handles.MAX, words);
    if (Patience.poll(exchange::isDone, System.nanoTime(), AFTER_FAILURE_NANOS)) {
      return exchange.take();
    }
    RuntimeException _ = breakWith("MPI failed in " + current + " on rank " + rank + " alone");
    return null;
  }

  /** Within a collective: the sum of each word over all ranks. */
  public long[] sum(long... words) {
    return finish(WordExchange.reduce(comm, Handles.SUM, words));
  }

  /** Within a collective: the words of all ranks, in rank order. */
  public long[] gather(long... words) {
    return finish(WordExchange.gather(comm, Comms.size(comm), words));
  }

  /** Within a collective. */
  public Topology topology() {
    Topology known = topology;
    if (known == null) {
      long host = Comms.splitByHost(comm);
      long last = finish(WordExchange.reduce(host, Handles.MAX, rank))[0];
      Comms.free(host);
      known = new Topology(gather(last));
      topology = known;
    }
    return known;
  }

  private long[] finish(WordExchange exchange) {
    Supplier<String> wait =
        () ->
            "rank %d is still waiting in %s for its peers".formatted(rank, current)
                + " (they may be slow, in other MPI calls or on another communicator"
                + (current.isClose() ? "; " + Patience.MAY_HAVE_THROWN + ")" : ")");
    if (!NetworkPoll.serveUntil(exchange::isDone) && !Patience.await(exchange::isDone, wait)) {
      throw giveUp(wait.get());
    }
    return exchange.take();
  }

  /** Breaks this group because a wait has outlasted {@code closeTimeout}. */
  public RuntimeException giveUp(String whoWaitsForWhat) {
    return breakWith(whoWaitsForWhat + " and gives up, as -Dio.mpirma.closeTimeout asks");
  }

  private RuntimeException breakWith(String why) {
    whyBroken = why;
    Lifecycle.markBroken();
    return Failure.MISMATCH.of(why);
  }

  /** Counts a new resource and returns its serial number, the same on every rank. */
  long retain() {
    lock.lock();
    try {
      users++;
      return opened++;
    } finally {
      lock.unlock();
    }
  }

  /** Within a collective. */
  void release() {
    if (--users == 0) {
      Comms.free(comm);
    }
  }
}
