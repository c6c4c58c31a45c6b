package io.mpirma.internal.message;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.collective.Agreement;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Carries the messages of all structures on one communicator, and runs their handlers. It is one
 * task of the pass, however many {@link Endpoint}s are open. Requests and replies have a channel
 * each, so that a reply never waits behind a request.
 *
 * <p>One lock guards the layer, its endpoints and what their handlers touch. Nothing waits while it
 * is held. It is not the pass, so that a callback can wait here for a peer, and serve others
 * meanwhile. An exception from a handler or from MPI has no caller to go to: the rank fails.
 */
public final class MessageLayer implements Progress.Task {
  private static final long POLL_NANOS = 250_000;

  /** A reply that shows no progress for this long is taken to wait for its peer. */
  private static final long MOVING_NANOS = 20_000_000;

  /** In one poll, so that a long message does not keep the lock. */
  private static final int MOST_PIECES = 8;

  final Agreement agreement;
  final BiConsumer<BooleanSupplier, Awaited> wait;
  final RequestStream requests;
  final ReplyStream replies;
  private final BiConsumer<Progress.Task, Boolean> schedule;
  private final Consumer<String> fail;
  private final ReentrantLock lock = new ReentrantLock();

  /** The threads that want the lock. Polls stand back for them. */
  private final AtomicInteger wanting = new AtomicInteger();

  /** Whether a poll has anything to look for. */
  private volatile boolean active;

  private final List<@Nullable Endpoint> endpoints = new ArrayList<>();
  private final Piece piece = new Piece();

  /** With no endpoint open, a late poll must leave the channels alone: they may be freed. */
  private int open;

  private boolean replying;
  private long lastReply = System.nanoTime();
  private boolean failed;
  int listeners;
  boolean unflushed;

  /**
   * @param wait waits for a peer, or throws
   * @param schedule adds a task to the passes, or with false removes it
   * @param fail makes this rank fail
   */
  @SuppressWarnings("method.invocation") // No reply comes before this is constructed.
  public MessageLayer(
      Channel requests,
      Channel replies,
      Agreement agreement,
      BiConsumer<BooleanSupplier, Awaited> wait,
      BiConsumer<Progress.Task, Boolean> schedule,
      Consumer<String> fail) {
    this.replies = new ReplyStream(replies, id -> Invariant.present(find(id)));
    this.requests = new RequestStream(requests, this.replies);
    this.agreement = agreement;
    this.wait = wait;
    this.schedule = schedule;
    this.fail = fail;
  }

  /**
   * Within a collective, so that it has the same number on every rank. Nothing is sent. If it
   * {@code listens}, its peers are served from now on, whatever the program does.
   */
  public Endpoint open(String name, Endpoint.Handler handler, boolean listens) {
    lock();
    try {
      int id = 0;
      while (find(id) != null) {
        id++;
      }
      if (id == endpoints.size()) {
        endpoints.add(null);
      }
      Endpoint endpoint = new Endpoint(this, id, name, handler);
      endpoints.set(endpoint.id, endpoint);
      endpoint.listen(listens);
      if (open++ == 0 || listens) {
        active |= listens; // Before the waking.
        schedule.accept(this, true);
      }
      return endpoint;
    } finally {
      unlock();
    }
  }

  /** Holding the lock. Unless it is {@code settled}, messages may yet come for its number. */
  void close(Endpoint endpoint, boolean settled) {
    if (settled) {
      endpoints.set(endpoint.id, null);
    }
    if (--open == 0) {
      schedule.accept(this, false);
    }
  }

  /** After an error, which has ended its polls. */
  void stop() {
    schedule.accept(this, false);
  }

  private @Nullable Endpoint find(int id) {
    return id < endpoints.size() ? endpoints.get(id) : null;
  }

  void lock() {
    if (!lock.tryLock()) {
      wanting.incrementAndGet();
      try {
        Waiter.awaitLock(lock::tryLock);
      } finally {
        wanting.decrementAndGet();
      }
    }
  }

  /** For a poll, which may as well come later. */
  boolean tryLock() {
    return (wanting.get() == 0 || lock.isHeldByCurrentThread()) && lock.tryLock();
  }

  void unlock() {
    boolean busy =
        open > 0 && (listeners > 0 || unflushed || requests.hasQueued() || replies.isInUse());
    if (busy != active) {
      active = busy;
    }
    lock.unlock();
  }

  boolean isActive() {
    return active;
  }

  @Override
  public boolean hasOwnLock() {
    return true;
  }

  @Override
  public long advance(long now) {
    if (!active) {
      return Progress.NOTHING_DUE;
    } else if (!tryLock()) {
      return POLL_NANOS;
    }
    try {
      boolean moved = poll();
      if (replying) {
        replying = false;
        lastReply = now;
      }
      // A long reply moves only while both ends poll.
      return moved ? 0 : unflushed && now - lastReply < MOVING_NANOS ? Progress.SOON : POLL_NANOS;
    } finally {
      unlock();
    }
  }

  /** Holding the lock. Returns whether anything moved. */
  boolean poll() {
    if (open == 0 || failed || BrokenProtocol.exists()) {
      return false;
    }
    try {
      boolean moved = requests.hasQueued() && requests.sendQueued();
      moved |= replies.isInUse() && replies.receive(replies.channel.next());
      // A look beyond the end of a message would delay whoever waits for it.
      for (int i = 0; i < MOST_PIECES && listeners > 0 && serve(); i++) {
        moved = true;
        if (piece.isLast()) {
          break;
        }
      }
      if (!moved) {
        flush();
      }
      return moved;
    } catch (RuntimeException e) {
      failed = true;
      fail.accept("it can no longer serve its peers: " + e);
      return false;
    }
  }

  /** Holding the lock. */
  void flush() {
    if (unflushed && open > 0) {
      boolean flushed = requests.channel.flush();
      unflushed = !(replies.channel.flush() && flushed);
    }
  }

  /** Handles the next piece. One that has to wait stays in its channel, and only for a moment. */
  private boolean serve() {
    int peer = requests.channel.next();
    if (peer == Channel.NOBODY) {
      return false;
    }
    // With none, this rank is still in the collective that opens it.
    Endpoint endpoint = find(piece.parse(peer, requests.channel.peek(peer)));
    boolean answers = piece.flow != Flow.ONE_WAY;
    if (endpoint == null || (answers && !replies.reserve(piece)) || !endpoint.handle(piece)) {
      return false;
    }
    if (answers) {
      replies.reply(endpoint, piece);
      replying = true;
      unflushed = true;
    }
    requests.channel.release(peer);
    endpoint.handled++;
    return true;
  }

  /** Within a collective, once every endpoint has ended. The channels' own frames may remain. */
  public void settle() {
    Termination termination = new Termination();
    Channel[] both = {requests.channel, replies.channel};
    long[] count;
    do {
      for (Channel channel : both) {
        var _ = channel.next();
        var _ = channel.flush();
      }
      count =
          Termination.count(
              both[0].sent() + both[1].sent(), both[0].received() + both[1].received(), false);
    } while (!termination.isReached(agreement.sum(count)));
  }

  public List<Channel> channels() {
    return List.of(requests.channel, replies.channel);
  }
}
