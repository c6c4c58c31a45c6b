package io.mpirma.internal.array;

import io.mpirma.RmaException;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import io.mpirma.internal.window.Storage;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * One open batch. Its thread fills buckets and ships them. Passes apply those that arrive, whatever
 * that thread is doing, so no rank waits for another to reach any call. All but the filling happens
 * inside a pass.
 */
public final class BatchRun implements Teardown, Progress.Task {
  /** What a structure does with the pairs that reach their owner. */
  interface Updates {
    /**
     * Returns how many did not fit. The batch holds the window open, so this stores by address: an
     * arena's checks would keep its cache misses from overlapping.
     */
    int apply(long[] pairs, int end);

    /** On every rank, at close, if some did not fit. */
    default void overflowed(long count) {}
  }

  private static final long POLL_NANOS = 1_000_000;

  /** In place of a rank whose bucket is to be shipped. */
  private static final int EVERY_RANK = -1;

  // Beside the channel's own counts.
  private static final int DROPPED = 0;
  private static final int UNFINISHED = 1;

  private final Storage storage;
  private final Group group;
  private final Progress progress;
  private final Updates updates;
  private final Runnable afterEnd;
  private final Channel channel;
  private final Buckets buckets;
  private final Termination termination = new Termination();
  private final Resource resource;
  private final String structure;
  private final Span span;

  // Made once, so that shipping allocates nothing.
  private final BooleanSupplier shipped;
  private final Awaited whoWaits;

  /** The thread that may add; null once closing, or once a rank has failed. */
  private volatile @Nullable Thread thread = Thread.currentThread();

  /** Whether an exception has closed it, and the first rank on which one has. */
  private boolean unfinished;

  private int firstUnfinished = -1;
  private int full;

  private long sentBytes;
  private long dropped;
  private volatile boolean ended;
  private volatile @Nullable RuntimeException failure;

  /** Within a collective. */
  @SuppressWarnings({
    "argument",
    "method.invocation",
    "methodref.receiver.bound"
  }) // Every field is set before a pass or a close can run.
  BatchRun(Storage storage, Channel channel, String structure, Updates updates, Runnable afterEnd) {
    this.storage = storage;
    this.group = storage.group();
    this.progress = group.runtime().progress();
    this.updates = updates;
    this.structure = structure;
    this.span = group.trace().begin(Trace.Kind.BATCH);
    this.afterEnd = afterEnd;
    this.channel = channel;
    this.buckets =
        new Buckets(
            channel,
            group.rank(),
            group.size(),
            (pairs, end) -> dropped += updates.apply(pairs, end));
    this.shipped = () -> tryShip(full);
    this.whoWaits =
        Awaited.onPeer(
            () -> group.trace().inWorld(full),
            () ->
                "rank %d is still waiting for its peers to take the updates of a batch on %s"
                    .formatted(group.rank(), structure));
    storage.hold();
    this.resource =
        Resource.open(group, Collective.CLOSE_BATCH, _ -> "a batch on " + structure, this);
    storage.syncIfSeparate();
    progress.add(this);
  }

  public void add(int owner, long first, long second) {
    if (!Thread.currentThread().equals(thread)) {
      group.runtime().failure().check();
      throw thread == null
          ? new IllegalStateException("the batch is closed")
          : new WrongThreadException("a batch belongs to the thread that opened it");
    }
    while (!buckets.offer(owner, first, second)) {
      ship(owner);
    }
  }

  private void ship(int owner) {
    try {
      full = owner;
      Waiter waiter = group.runtime().waiter();
      if (!waiter.await(shipped, whoWaits)) {
        throw group.agreement().giveUp(whoWaits.describe());
      }
      waiter.makeProgress();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean tryShip(int owner) {
    requireHealthy();
    if (!progress.tryEnter()) {
      return false;
    }
    try {
      if (ended) {
        throw new IllegalStateException("the batch is closed");
      } else if (owner != EVERY_RANK) {
        return tryEmpty(owner);
      }
      boolean all = true;
      for (int rank : buckets.used()) {
        all &= tryEmpty(rank);
      }
      return all;
    } finally {
      progress.leave();
    }
  }

  private boolean tryEmpty(int owner) {
    long bytes = owner == group.rank() ? 0 : buckets.bytesFor(owner);
    Span sending = bytes > 0 ? group.trace().begin(Trace.Kind.TRANSFER) : Span.NONE;
    boolean emptied = buckets.tryEmpty(owner);
    if (emptied) {
      sending.end("updates", owner, bytes);
      sentBytes += bytes;
    }
    return emptied;
  }

  @Override
  public long advance(long now) {
    int received = 0;
    try {
      if (ended || failure != null) {
        return POLL_NANOS;
      }
      while (received < 4 && buckets.receive()) {
        received++;
      }
      channel.flush();
      return received == 0 ? POLL_NANOS : 0;
    } catch (RuntimeException e) {
      failure = e;
      return POLL_NANOS;
    }
  }

  private void requireHealthy() {
    RuntimeException cause = failure;
    if (cause != null) {
      throw new RmaException("a batch could not receive its updates: " + cause.getMessage(), cause);
    }
  }

  /** Collective. Runs the body and closes, so it need not infer whether an exception is passing. */
  public <B> void closeAfter(Consumer<? super B> body, B batch) {
    try {
      body.accept(batch);
    } catch (Throwable e) {
      try {
        resource.closeAfter(e);
      } catch (RuntimeException later) {
        e.addSuppressed(later);
      }
      throw e;
    }
    close();
  }

  /** Collective. */
  public void close() {
    resource.close();
  }

  @Override
  public void fail() {
    thread = null;
  }

  @Override
  public void markUnfinished() {
    unfinished = true;
  }

  @Override
  public boolean wouldDropWork() {
    return true;
  }

  @Override
  public boolean stop(boolean withPeers) {
    thread = null;
    return !withPeers || tryShip(EVERY_RANK);
  }

  @Override
  public boolean settle() {
    requireHealthy();
    long[] count;
    group.awaitPeer(progress::tryEnter, whoWaits);
    try {
      count = Termination.count(channel, !channel.flush(), dropped, unfinished ? 1 : 0);
    } finally {
      progress.leave();
    }
    storage.syncIfSeparate();
    boolean reached = termination.isReached(group.agreement().sum(count));
    if (reached && termination.sumOf(UNFINISHED) > 0) {
      firstUnfinished =
          (int) -group.agreement().max(unfinished ? -group.rank() : Long.MIN_VALUE)[0];
    }
    return reached;
  }

  @Override
  public void free() {
    abandon();

    if (firstUnfinished >= 0) {
      throw group
          .runtime()
          .failure()
          .unfinished(group.trace().inWorld(firstUnfinished), "its batch on " + structure);
    } else if (termination.sumOf(DROPPED) > 0) {
      updates.overflowed(termination.sumOf(DROPPED));
    }
  }

  @Override
  public void abandon() {
    ended = true;
    progress.remove(this);
    Waiter.awaitLocally(progress::tryEnter); // A pass that missed the flag has then ended.
    progress.leave();
    span.end(structure, Span.NO_PEER, sentBytes);
    afterEnd.run();
    storage.release();
  }
}
