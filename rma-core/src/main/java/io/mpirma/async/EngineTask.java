package io.mpirma.async;

import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.quirk.QueuedSends;
import io.mpirma.internal.trace.Trace;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.checkerframework.checker.nullness.qual.Nullable;

/** What a progress pass does for one engine. Its parts are guarded by the pass. */
final class EngineTask implements Progress.Task {
  /** Per pass, so that a flood of one kind of work does not starve the others. */
  private static final int MOST_STEPS = 1024;

  private static final int THOROUGH_EVERY = 16;
  private static final long SERVE_NANOS = 1_000;

  /** Beside a message of this size, waking the background thread costs nothing. */
  private static final int LARGE_BYTES = 256 * 1024;

  /** A send that shows no progress for this long is taken to wait for its receive. */
  private static final long SENDING_NANOS = 20_000_000;

  private static final long WAITING_POLL_NANOS = 1_000_000;

  /** With nothing pending, messages are still taken now and then, or their senders would wait. */
  private static final long IDLE_POLL_NANOS = 100_000_000;

  final MpiRuntime runtime;
  final Trace trace;
  final long comm;

  /** The largest tag of MPI, kept for markers. */
  final int controlTag = Comms.largestTag();

  /** Room for a small message. */
  private final long scratch =
      Memory.allocate(Outgoing.MARKER_BYTES + Arrival.LARGEST_SMALL) + Outgoing.MARKER_BYTES;

  final PendingRequests pending;
  final Meter meter;
  final SharedFlushes flushes = new SharedFlushes();
  final Outgoing outgoing;
  final Incoming incoming;
  final Mailbox mailbox;

  /** Started requests that have not ended, oldest first. */
  final Chain<Request<?>> started = new Chain<>();

  /** Messages taken from MPI. */
  long seen;

  final AtomicLong completed = new AtomicLong();

  /** Whether a pass is in the part that calls MPI. */
  volatile boolean callsMpi;

  private final Progress progress;
  private final Allowances allowances;
  private final Probe probe;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final Queue<Request<?>> ended = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean warned = new AtomicBoolean();

  /** The oldest ended request, as of the last pass by a thread of the program. */
  private @Nullable Request<?> leftOver;

  private long passes;
  private long lastWork = System.nanoTime();
  private long lastServed = lastWork;

  EngineTask(Group group, long comm) {
    this.runtime = group.runtime();
    this.trace = group.trace();
    this.progress = runtime.progress();
    this.comm = comm;
    this.pending = new PendingRequests(group.rank(), runtime);
    this.meter = new Meter(group.size());
    this.outgoing =
        new Outgoing(comm, group.size(), controlTag, scratch - Outgoing.MARKER_BYTES, meter);
    this.incoming = new Incoming(meter);
    this.allowances = new Allowances(group.size(), incoming);
    this.mailbox = new Mailbox(incoming, allowances);
    this.probe = new Probe(comm);
  }

  <T> CompletableFuture<T> submit(Request<T> request) {
    boolean insidePass = progress.isInsidePass();

    pending.admit(request, insidePass);
    // A message starts here if nothing is ahead of it. Window operations wait, to share a flush.
    if (!(request instanceof Transfer) && inbox.isEmpty() && progress.tryEnter()) {
      boolean large;
      try {
        start(request);
        large =
            incoming.underWay() > 0
                || (request instanceof Send send && send.data.bytes() > LARGE_BYTES);
      } finally {
        progress.leave();
      }
      progress.wake(large);
    } else {
      Runnable step = () -> start(request);
      execute(
          request instanceof Transfer transfer && transfer.operation.mayBlock()
              ? new BlockingStep(step)
              : step);
    }
    if (pending.failure() != null) {
      progress.add(this); // It may have retired before this request came.
    }
    return request.future();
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

  /** 1 if any step waits for a pass, and else 0. */
  int queuedSteps() {
    return inbox.isEmpty() ? 0 : 1;
  }

  /** For a warning. It reads without the pass, which a callback may be holding up. */
  String describeOldest() {
    Request<?> oldest = started.first();
    return oldest == null || oldest.future().isDone() ? "a callback" : oldest.toString();
  }

  /** For a warning, of which an engine's futures give only one: thousands of threads may wait. */
  @Nullable Awaited firstLongWait(Object what) {
    return warned.getAndSet(true) ? null : () -> "a thread is still waiting for " + what;
  }

  /** Once it has its outcome. */
  void ended(Request<?> request) {
    if (request.place != null) {
      request.place.remove();
    }
    pending.freeBytes(request.cost);
    ended.add(request);
  }

  @Override
  public long advance(long now) {
    long due = WAITING_POLL_NANOS;
    callsMpi = true; // Before the failure is read, as whoever stops it writes that first.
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
      callsMpi = false;
    }
    if (completeFutures(now)) {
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
    boolean busy = runSteps(now);
    flushes.flushAll();
    busy |= advanceSends();
    // Once a future can be completed, a look for messages that nobody awaits would only delay it.
    boolean thorough = ++passes % THOROUGH_EVERY == 0;
    int arrivals = 0;
    while (arrivals < MOST_STEPS
        && (thorough || ended.isEmpty() || mailbox.expectsMessages())
        && probe.next()) {
      arrivals++;
      take(now);
    }

    if (allowances.isBlocking()) {
      boolean waiting = runtime.waiter().isAnyWaiting(now);
      allowances.advance(now, waiting, mailbox.expectsMessages(), pending.isClosing());
    }
    busy |= incoming.advance();
    if (busy || arrivals > 0) {
      lastWork = now;
      return 0;
    }
    // MPI may move a large message only while both ends poll, and shows nothing until it is done.
    if (outgoing.flights.size() > 0) {
      return now - lastWork < SENDING_NANOS ? 0 : WAITING_POLL_NANOS;
    }
    // Under some builds a probe lets MPI work only now and then.
    if (now - lastServed > SERVE_NANOS) {
      lastServed = now;
      runtime.network().serve();
    }
    return pending.unsettled() > 0 || pending.isClosing() || allowances.isBlocking()
        ? WAITING_POLL_NANOS
        : IDLE_POLL_NANOS;
  }

  private boolean advanceSends() {
    if (!outgoing.flights.test()) {
      return false;
    }
    for (int calls = QueuedSends.callsAfterTest(outgoing.flights.size()); calls > 0; calls--) {
      runtime.network().serve();
    }
    return true;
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

  private void take(long now) {
    seen++;
    if (probe.tag() != controlTag) {
      mailbox.arrive(new Arrival(probe, scratch));
    } else {
      allowances.marker(probe.source(), probe.handle(), now);
    }
  }

  /**
   * In order, and last in a pass, since callbacks may submit. Returns whether there were any. Only
   * the progress thread does so, as a callback may be attached at any moment.
   */
  private boolean completeFutures(long now) {
    Request<?> first = ended.peek();
    if (first == null) {
      return false;
    } else if (!Progress.isBackgroundThread()) {
      if (first.future().hasCallbacks() || first.equals(leftOver)) {
        var _ = progress.mayBlock(now);
      }
      leftOver = first;
      return false;
    }
    for (Request<?> request; (request = ended.poll()) != null; ) {
      if (request.future().hasCallbacks()) {
        var _ = progress.mayBlock(now);
      }
      complete(request);
    }
    return true;
  }

  /** Outside a pass, a thread that waits for futures completes those without a stage itself. */
  void completePlainFutures() {
    for (Request<?> request;
        (request = ended.peek()) != null && !request.future().hasCallbacks(); ) {
      if (ended.remove(request)) {
        complete(request);
      }
    }
  }

  /** For a wait: whether every request has ended, and its callbacks have returned. */
  boolean isSettled() {
    completePlainFutures();
    return pending.unsettled() == 0;
  }

  private void complete(Request<?> request) {
    try {
      request.completeFuture();
    } finally {
      completed.incrementAndGet();
      pending.settled();
    }
  }

  /** A stopped engine makes no MPI call. It fails every request, and then leaves the passes. */
  private void failAll(Throwable cause, long now) {
    runSteps(now);
    started.toList().forEach(request -> request.fail(cause, false));
  }

  /** Inside a pass, once it is drained. */
  void free() {
    pending.stop(new IllegalStateException("it is closed"));
    progress.remove(this);
    probe.free();
    Memory.free(scratch - Outgoing.MARKER_BYTES);
  }
}
