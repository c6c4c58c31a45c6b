package io.mpirma.async;

import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.trace.Trace;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.checkerframework.checker.nullness.qual.Nullable;

/** What a progress pass does for one engine. Its parts are guarded by the pass. */
final class EngineTask implements Progress.Task {
  /** Per pass, so that a flood of one kind of work does not starve the others. */
  private static final int MOST_STEPS = 1024;

  /** A transfer that shows no progress for this long is taken to wait for its peer. */
  private static final long MOVING_NANOS = 20_000_000;

  private static final long WAITING_POLL_NANOS = 1_000_000;

  /** With nothing pending, messages are still taken now and then, or their senders would wait. */
  private static final long IDLE_POLL_NANOS = 100_000_000;

  final MpiRuntime runtime;
  final Trace trace;
  final Channel channel;
  final PendingRequests pending;
  final EndedRequests ended;
  final Meter meter;
  final SharedFlushes flushes = new SharedFlushes();
  final Outgoing outgoing;
  final Incoming incoming;
  final Reductions reductions;

  /** Started requests that have not ended, oldest first. */
  final Chain<Request<?>> started = new Chain<>();

  /** Whether a pass is in the part that calls MPI. */
  final AtomicBoolean callsMpi = new AtomicBoolean();

  private final Progress progress;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean warned = new AtomicBoolean();
  private final Runnable whileFull;

  private volatile boolean submitterWaits;
  private long lastWork = System.nanoTime();
  private int skippedFlushes;

  /** Within a collective. */
  @SuppressWarnings("assignment") // Nothing is submitted before this is constructed.
  EngineTask(Group group) {
    this.runtime = group.runtime();
    this.trace = group.trace();
    this.progress = runtime.progress();
    this.channel = group.openChannel();
    this.pending = new PendingRequests(group.rank(), runtime);
    this.ended = new EndedRequests(progress, pending);
    this.meter = new Meter(group.size());
    this.outgoing = new Outgoing(channel, group.size(), meter);
    this.incoming = new Incoming(channel, outgoing, meter, group.rank());
    this.reductions = new Reductions(this, group);
    this.whileFull =
        () -> {
          submitterWaits = true;
          ended.completePlain();
        };
  }

  <T> CompletableFuture<T> submit(Request<T> request) {
    try {
      boolean insidePass = progress.isInsidePass();
      // Window operations wait for a pass, to share a flush.
      if (request instanceof Transfer transfer) {
        pending.admit(request, insidePass, whileFull);
        Runnable step = () -> start(request);
        execute(transfer.operation.mayBlock() ? new BlockingStep(step) : step);
      } else if (!startAtOnce(request, insidePass)) {
        pending.admit(request, insidePass, whileFull);
        startOrQueue(request, insidePass);
      }
      if (pending.failure() != null) {
        progress.add(this); // It may have retired before this request came.
      }
      return request.future();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  /** Takes the place of a pass, if nothing is ahead of the caller's request. */
  private boolean tryEnter(boolean insidePass) {
    boolean entered = inbox.isEmpty() && (insidePass || progress.tryEnter());
    if (entered) {
      callsMpi.set(true); // Before the failure is read, as in a pass.
    }
    return entered;
  }

  private void leave(boolean insidePass, boolean large) {
    callsMpi.setRelease(false);
    boolean urgent = large || incoming.underWay() > 0;
    if (!insidePass) {
      progress.leave();
    }
    progress.wake(urgent);
  }

  private void startOrQueue(Request<?> request, boolean insidePass) {
    Snapshot snapshot = request instanceof Send send ? send.snapshot() : null;
    while (!tryEnter(insidePass)) {
      if (snapshot == null || snapshot.isTaken()) {
        execute(() -> start(request));
        return;
      }
      try {
        snapshot.copyPiece();
      } catch (RuntimeException | Error e) {
        request.release(true);
        pending.freeBytes(request.reserved);
        pending.settled(request);
        throw e;
      }
    }
    try {
      start(request);
      if (snapshot != null) {
        take(snapshot);
      }
    } finally {
      leave(insidePass, request instanceof Send send && send.bytes > Frames.LARGEST_EAGER);
    }
  }

  /** Its message has been announced, so a failure to read it stops the engine. */
  private void take(Snapshot snapshot) {
    try {
      while (!snapshot.isTaken() && pending.failure() == null) {
        long before = snapshot.sentUpTo();
        if (snapshot.bytes() > Frames.LARGEST_EAGER) {
          moveMessages(System.nanoTime());
        }
        if (snapshot.sentUpTo() == before && !snapshot.isTaken()) {
          snapshot.copyPiece();
        }
      }
    } catch (RuntimeException | Error e) {
      pending.stop(e);
    }
  }

  /** Returns false if it has to be prepared, or to wait. */
  private boolean startAtOnce(Request<?> request, boolean insidePass) {
    if (!tryEnter(insidePass)) {
      return false;
    }
    boolean counted = false;
    boolean done = false;
    try {
      counted = pending.tryCount(request, insidePass);
      done = counted && request.startAtOnce();
      return done;
    } finally {
      if (counted && !done) {
        pending.settled(request);
      }
      leave(insidePass, false);
    }
  }

  /**
   * Its flush waits for the target, which would overrun the time limit of a thread of the program.
   */
  private record BlockingStep(Runnable step) implements Runnable {
    @Override
    public void run() {
      step.run();
    }
  }

  private void start(Request<?> request) {
    request.place = started.add(request);
    Throwable cause = pending.failure();
    if (cause != null) {
      request.fail(cause, true);
      return;
    }
    try {
      request.start();
    } catch (RuntimeException | Error e) {
      pending.stop(e);
    }
  }

  /** Runs a step inside the next pass. */
  void execute(Runnable step) {
    inbox.add(step);
    progress.wake(false);
  }

  boolean hasQueuedSteps() {
    return !inbox.isEmpty();
  }

  /** For a warning. It reads without the pass, which a callback may be holding up. */
  String describeOldest() {
    Request<?> oldest = started.first();
    return oldest == null || oldest.future().isDone() ? "a callback" : oldest.toString();
  }

  /** For a warning, of which an engine's futures give only one: thousands of threads may wait. */
  @Nullable Awaited firstLongWait(Object what) {
    return warned.getAndSet(true) ? null : new Awaited(pending.rank, () -> "for " + what);
  }

  /** For a wait: whether every request has ended, and its callbacks have returned. */
  boolean isSettled() {
    ended.completePlain();
    return pending.unsettled() == 0;
  }

  @Override
  public long advance(long now) {
    long due = WAITING_POLL_NANOS;
    callsMpi.set(true); // Before the failure is read, as whoever stops it writes that first.
    Throwable cause = pending.failure();
    try {
      if (cause == null) {
        due = work(now);
      } else {
        failAll(cause, now);
      }
    } catch (RuntimeException | Error e) {
      pending.stop(e);
    } finally {
      callsMpi.setRelease(false);
    }
    if (ended.completeInPass(now)) {
      due = 0;
    }
    if (cause != null) {
      progress.remove(this);
      if (pending.unsettled() > 0) { // After the removal, as a submitter counts before it adds.
        progress.add(this);
      }
    }
    return due;
  }

  private long work(long now) {
    long endedBefore = ended.count();
    boolean busy = runSteps(now);
    flushes.flushAll();
    busy |= moveMessages(now);
    // A flush would delay the futures, but a stream of them must not starve what goes in place.
    boolean flushed =
        (ended.count() != endedBefore && ++skippedFlushes % 16 != 0) || channel.flush();
    if (busy || ended.count() != endedBefore) {
      lastWork = now;
      return 0;
    }
    // A long message moves only while both ends poll.
    if (!flushed || incoming.underWay() > 0 || outgoing.isWaitingForCredit()) {
      return now - lastWork < MOVING_NANOS ? Progress.SOON : WAITING_POLL_NANOS;
    }
    return pending.unsettled() > 0 || pending.isClosing() || now - lastWork < IDLE_POLL_NANOS
        ? WAITING_POLL_NANOS
        : IDLE_POLL_NANOS;
  }

  private boolean moveMessages(long now) {
    boolean waiting = pending.isClosing() || runtime.waiter().isAnyWaiting();
    boolean took = incoming.advance(now, waiting, started.first() != null);
    if (submitterWaits) {
      submitterWaits = false;
      outgoing.tellFull();
    }
    return outgoing.advance() || took;
  }

  private boolean runSteps(long now) {
    int steps = 0;
    for (Runnable step; steps < MOST_STEPS && (step = inbox.peek()) != null; steps++) {
      if (step instanceof BlockingStep && !progress.mayBlock(now)) {
        break;
      }
      inbox.remove();
      step.run();
    }
    return steps > 0;
  }

  /** A stopped engine makes no MPI call. It fails every request, and then leaves the passes. */
  private void failAll(Throwable cause, long now) {
    reductions.cancel(cause instanceof RuntimeException e ? e : new IllegalStateException(cause));
    runSteps(now);
    started.toList().forEach(request -> request.fail(cause, false));
    incoming.mailbox.freeMessages();
  }
}
