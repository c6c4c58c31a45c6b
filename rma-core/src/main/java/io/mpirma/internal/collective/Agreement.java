package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.WordExchange;
import io.mpirma.internal.progress.Waiter;
import java.util.function.BooleanSupplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * How the ranks of a group find that they are in the same collective before any of them blocks in
 * MPI, and exchange a few words within it. One thread at a time may use it.
 */
public final class Agreement {
  /** Says in the user's terms what a rank is in, given its {@link Collective#word}. */
  public interface Names {
    String describe(long word, int rank);
  }

  private static final long AFTER_FAILURE_NANOS = 5_000_000_000L;

  private final long comm;
  private final int rank;
  private final Waiter waiter;
  private final Breakage breakage;
  private final Names names;
  private long word = Collective.DUPLICATE.word(0);
  private @Nullable WordExchange begun;

  public Agreement(long comm, Waiter waiter, Breakage breakage, Names names) {
    this.comm = comm;
    this.rank = Comms.rank(comm);
    this.waiter = waiter;
    this.breakage = breakage;
    this.names = names;
  }

  /** Returns once every rank has named the same collective. */
  public void agree(long collective) {
    begin(collective);
    await(this::haveAllArrived);
    confirm();
  }

  // The three steps of agree, for a close that may have to change threads between them.

  public void begin(long collective) {
    word = collective;
    begun = WordExchange.reduce(comm, Handles.MAX, word, -word);
  }

  public boolean haveAllArrived() {
    return begun.isDone();
  }

  public void confirm() {
    long[] extremes = begun.take();
    if (extremes[0] == -extremes[1]) {
      return;
    }
    long other = word == extremes[0] ? -extremes[1] : extremes[0];
    long[] words = gather(word);
    int peer = 0;
    while (words[peer] != other) {
      peer++;
    }
    throw mismatch(peer, other);
  }

  private RuntimeException mismatch(int peer, long other) {
    String own = names.describe(word, rank);
    String theirs = names.describe(other, peer);
    return breakage.breakTogether(
        comm,
        "ranks are in different collectives: rank %d is in %s, rank %d is in %s%s. If a rank is"
                .formatted(rank, own, peer, theirs, own.equals(theirs) ? " (another one)" : "")
            + " closing because it threw, its exception is the cause");
  }

  /** The largest of each word over all ranks. */
  public long[] max(long... words) {
    return finish(WordExchange.reduce(comm, Handles.MAX, words));
  }

  /**
   * As {@link #max}, on a rank where an MPI collective has failed. Its peers may be stuck in that
   * call for good, so after a short wait this breaks the group and returns null.
   */
  public long @Nullable [] maxAfterFailure(long... words) {
    WordExchange exchange = WordExchange.reduce(comm, Handles.MAX, words);
    if (waiter.awaitSilently(exchange::isDone, AFTER_FAILURE_NANOS)) {
      return exchange.take();
    }
    String why = "MPI failed in " + names.describe(word, rank) + " on rank " + rank + " alone";
    RuntimeException _ = breakage.breakGroup(comm, why);
    return null;
  }

  /** The sum of each word over all ranks. */
  public long[] sum(long... words) {
    return finish(WordExchange.reduce(comm, Handles.SUM, words));
  }

  /** The words of all ranks, in rank order. */
  public long[] gather(long... words) {
    return finish(WordExchange.gather(comm, Comms.size(comm), words));
  }

  private long[] finish(WordExchange exchange) {
    await(exchange::isDone);
    return exchange.take();
  }

  private void await(BooleanSupplier done) {
    if (!waiter.await(done, () -> describeWait(word))) {
      throw giveUp(describeWait(word));
    }
  }

  public String describeWait(long collective) {
    return "rank %d is still waiting in %s for its peers"
            .formatted(rank, names.describe(collective, rank))
        + " (they may be slow, in other MPI calls or on another communicator)";
  }

  /** Breaks the group because a wait has outlasted {@code closeTimeout}. */
  public RuntimeException giveUp(String whoWaitsForWhat) {
    return breakage.breakGroup(comm, whoWaitsForWhat + Waiter.GIVES_UP);
  }
}
