package io.mpirma.async;

import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.trace.Trace;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * What a progress pass does for one engine.
 *
 * <p>The pass is the engine's lock: only the thread that holds it touches the parts, unless a
 * method says otherwise. Another thread takes it by {@link #tryEnter}, or leaves a step to {@link
 * #execute}.
 */
final class EngineTask implements Progress.Task {
  /** Per pass, so that a flood of one kind of work does not starve the others. */
  private static final int MOST_STEPS = 1024;

  /** A message that shows no progress for this long is taken to wait for its peer. */
  private static final long MOVING_NANOS = 20_000_000;

  private static final long WAITING_POLL_NANOS = 1_000_000;

  /** With nothing pending, messages are still taken now and then, or their senders would wait. */
  private static final long IDLE_POLL_NANOS = 100_000_000;

  final MpiRuntime runtime;
  final Progress progress;
  final Trace trace;
  final Channel channel;
  final PendingRequests pending;
  final EndedRequests ended;
  final Meter meter;
  final SharedFlushes flushes = new SharedFlushes();
  final BlockStreams blocks;
  final Outgoing outgoing;
  final Incoming incoming;
  final Reductions reductions;

  /** Whether a pass is in the part that calls MPI. */
  final AtomicBoolean callsMpi = new AtomicBoolean();

  private final Queue<Step> inbox = new ConcurrentLinkedQueue<>();

  private long lastWork = System.nanoTime();

  /** One that {@code blocks} waits for a target, which would overrun a program's time limit. */
  private record Step(Runnable action, boolean blocks) {}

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
    this.blocks = new BlockStreams(channel, group.rank());
    this.outgoing = new Outgoing(channel, blocks, group.size(), meter);
    this.incoming = new Incoming(channel, blocks, outgoing, meter, group.rank(), group.size());
    this.reductions = new Reductions(this, group);
  }

  /** Takes the place of a pass, if nothing is ahead of the caller's request. */
  boolean tryEnter(boolean insidePass) {
    boolean entered = inbox.isEmpty() && (insidePass || progress.tryEnter());
    if (entered) {
      callsMpi.set(true); // Before the failure is read, as in a pass.
    }
    return entered;
  }

  /** Even for a long message it wakes no resting thread, which would take a waiter's core. */
  void leave(boolean insidePass, boolean needsPasses) {
    callsMpi.setRelease(false);
    if (!insidePass) {
      progress.leave();
    }
    if (needsPasses) {
      progress.wake(false); // It can take several times as long as a short send.
    }
  }

  void start(Request<?> request) {
    request.place = pending.started.add(request);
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

  void startLater(Request<?> request, boolean blocks) {
    inbox.add(new Step(() -> start(request), blocks));
    progress.wake(false);
  }

  /** Runs a step inside the next pass. */
  void execute(Runnable step) {
    inbox.add(new Step(step, false));
    progress.wake(false);
  }

  boolean hasQueuedSteps() {
    return !inbox.isEmpty();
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
    boolean flushed = ended.count() != endedBefore || channel.flush(); // It would delay futures.
    if (busy || ended.count() != endedBefore) {
      lastWork = now;
      return 0;
    }
    // A long message moves only while both ends poll.
    if (!flushed || incoming.underWay() > 0 || outgoing.isWaitingForChannel()) {
      return now - lastWork < MOVING_NANOS ? Progress.SOON : WAITING_POLL_NANOS;
    }
    boolean awaited =
        pending.unsettled() > 0 || pending.isClosing() || incoming.backlog.holdsBack();
    return awaited || now - lastWork < IDLE_POLL_NANOS ? WAITING_POLL_NANOS : IDLE_POLL_NANOS;
  }

  boolean moveMessages(long now) {
    boolean took = incoming.advance(now);
    boolean sent = outgoing.advance();
    return blocks.advance() || sent || took;
  }

  private boolean runSteps(long now) {
    int steps = 0;
    for (Step step; steps < MOST_STEPS && (step = inbox.peek()) != null; steps++) {
      if (step.blocks() && !progress.mayBlock(now)) {
        break;
      }
      inbox.remove();
      step.action().run();
    }
    return steps > 0;
  }

  /** A stopped engine makes no MPI call. It fails every request, and then leaves the passes. */
  private void failAll(Throwable cause, long now) {
    reductions.cancel(cause instanceof RuntimeException e ? e : new IllegalStateException(cause));
    runSteps(now);
    pending.started.toList().forEach(request -> request.fail(cause, false));
    incoming.matching.freeMessages();
  }
}
