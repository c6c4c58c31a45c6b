package io.mpirma.async;

import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.quirk.QueuedSends;
import io.mpirma.internal.trace.Trace;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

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

  /** The largest tag of MPI, kept for markers and farewells. */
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

  /** Started requests whose futures have not been completed, oldest first. */
  final Chain<Request<?>> started = new Chain<>();

  // Messages taken from MPI, and futures completed.
  long seen;
  long completed;

  private final Progress progress;
  private final Allowances allowances;
  private final Probe probe;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();
  private final Queue<Request<?>> ended = new ArrayDeque<>();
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
    // At once, or a callback that renews its receive whenever it ends would never stop.
    if (insidePass && request instanceof Receive<T> receive && mailbox.refuses(receive)) {
      throw receive.unanswered();
    }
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

  void ended(Request<?> request) {
    ended.add(request);
    pending.freeBytes(request.cost);
  }

  /** Whether no callback can run any more, and MPI has every send that there will ever be. */
  boolean hasSentItsLast(long closingSince) {
    List<Request<?>> all = started.toList();
    return pending.outside.count(closingSince) == 0
        && pending.unsettled() == all.size()
        && all.stream().noneMatch(request -> request.future().hasCallbacks())
        && !outgoing.hasBacklog();
  }

  @Override
  public long advance(long now) {
    try {
      Throwable cause = pending.failure();
      return cause == null ? work(now) : failAll(cause, now);
    } catch (RuntimeException | Error e) {
      pending.stop(e);
      return WAITING_POLL_NANOS;
    }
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
    if (completeFutures(now) || busy || arrivals > 0) {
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
    } else if (probe.bytes() == Outgoing.MARKER_BYTES) {
      allowances.marker(probe.source(), probe.handle(), now);
    } else {
      probe.receive(scratch);
      mailbox.depart(probe.source());
    }
  }

  /** In order, and last in a pass, since callbacks may submit. Returns whether there were any. */
  private boolean completeFutures(long now) {
    boolean any = false;
    for (Request<?> request; (request = ended.peek()) != null; any = true) {
      if (request.future().hasCallbacks() && !progress.mayBlock(now)) {
        break;
      }
      request.completeFuture();
      ended.remove();
      if (request.place != null) {
        request.place.remove();
      }
      completed++;
      pending.settled();
    }
    return any;
  }

  /** A stopped engine makes no MPI call. It fails every request, and then leaves the passes. */
  private long failAll(Throwable cause, long now) {
    runSteps(now);
    started.toList().forEach(request -> request.fail(cause, false));
    boolean any = completeFutures(now);
    progress.remove(this);
    if (pending.unsettled() > 0) { // After the removal, as a submitter counts before it adds.
      progress.add(this);
    }
    return any ? 0 : WAITING_POLL_NANOS;
  }

  /** Inside a pass, once it is drained. */
  void free() {
    pending.stop(new IllegalStateException("it is closed"));
    progress.remove(this);
    probe.free();
    Memory.free(scratch - Outgoing.MARKER_BYTES);
  }
}
