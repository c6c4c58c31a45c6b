package io.mpirma.async;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.job.Progress;
import io.mpirma.internal.job.Stranded;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** What the progress thread does for one engine. Its parts are guarded by {@link #between}. */
final class Loop implements Progress.Task {
  /** Per pass, so that a flood of one kind of work does not starve the others. */
  private static final int MOST_STEPS = 1024;

  /** A send that shows no progress for this long is taken to wait for its receive. */
  private static final long SENDING_NANOS = 20_000_000;

  /** How long a stopped engine gives the messages that MPI has begun. */
  private static final long LANDING_NANOS = 1_000_000_000;

  /** Stopped engines, kept so that no segment is collected while MPI may still use it. */
  private static final List<Loop> LEAKED = new CopyOnWriteArrayList<>();

  final long comm;

  /** The largest tag of MPI, kept for a rank's last message. */
  final int farewellTag = Comms.largestTag();

  final Ledger ledger;
  final Meter meter;
  final Batches batches = new Batches();
  final Outgoing outgoing;
  final Incoming incoming;
  final Mailbox mailbox;

  /** Messages taken from MPI. */
  long seen;

  /** While closing, messages are taken even though no receive waits. */
  volatile boolean closing;

  private final Probe probe;
  private final Queue<Runnable> inbox = new ConcurrentLinkedQueue<>();

  /** Fair, because the progress thread takes it again at once. */
  private final ReentrantLock lock = new ReentrantLock(true);

  private long lastWork = System.nanoTime();

  Loop(long comm, int rank, int size) {
    this.comm = comm;
    this.ledger = new Ledger(rank);
    this.meter = new Meter(size);
    this.outgoing = new Outgoing(comm, meter);
    this.incoming = new Incoming(meter);
    this.mailbox = new Mailbox(incoming);
    this.probe = new Probe(comm);
  }

  <T> CompletableFuture<T> submit(Request<T> request) {
    // At once, or a callback that renews its receive whenever it ends would never stop.
    if (request instanceof Receive<T> receive
        && Progress.isOwnThread()
        && between(() -> mailbox.refuses(receive))) {
      throw receive.unanswered();
    }
    ledger.admit(request);
    execute(() -> request.start(this));
    return request.future();
  }

  void execute(Runnable step) {
    inbox.add(step);
    Progress.wake();
  }

  /** Within {@link #between}: whether MPI has been given every send that there will ever be. */
  boolean hasSentItsLast() {
    return closing && ledger.isInert() && inbox.isEmpty() && !outgoing.hasBacklog();
  }

  /** Within {@link #between}: whether MPI is using the memory of any message. */
  boolean hasFlights() {
    return outgoing.flights.size() + incoming.flights.size() > 0;
  }

  /** Runs {@code action} between two passes, when no callback is running. */
  <R> R between(Supplier<R> action) {
    lock.lock();
    try {
      return action.get();
    } finally {
      lock.unlock();
    }
  }

  @Override
  public long poll() {
    lock.lock();
    try {
      if (pass()) {
        lastWork = System.nanoTime();
      }
      long quiet = System.nanoTime() - lastWork;
      // MPI may move a large message only while both ends poll, and shows nothing until it is done.
      boolean moving =
          incoming.flights.size() > 0 || (outgoing.flights.size() > 0 && quiet < SENDING_NANOS);
      long sleep = moving ? 0 : Backoff.sleepNanos(quiet);
      boolean waiting = closing || mailbox.expectsMessages() || outgoing.flights.size() > 0;
      return sleep == 0 || waiting ? sleep : Long.MAX_VALUE;
    } finally {
      lock.unlock();
    }
  }

  private boolean pass() {
    int steps = 0;
    for (Runnable step; steps < MOST_STEPS && (step = inbox.poll()) != null; steps++) {
      step.run();
    }
    batches.flushAll();
    boolean sent = outgoing.advance();
    int arrivals = 0;
    for (Probe.Arrival message;
        arrivals < MOST_STEPS
            && (closing || mailbox.expectsMessages())
            && (message = probe.next()) != null;
        arrivals++) {
      seen++;
      if (message.tag() == farewellTag) {
        incoming.discard(message);
        mailbox.depart(message.source());
      } else {
        mailbox.arrive(message);
      }
    }
    return incoming.flights.test() || sent || steps + arrivals > 0;
  }

  @Override
  public void failed(Throwable cause) {
    LEAKED.add(this);
    List<Request<?>> pending = ledger.stop(cause);
    // Before the futures fail, upon which a caller that is unwinding frees its segments.
    if (!between(this::tryLanding)) {
      Stranded.add(
          pending.stream()
              .filter(request -> !request.future().isDone())
              .flatMap(request -> request.lentScope().stream())
              .toList());
    }
    GuardedFuture.withoutWaits(() -> pending.forEach(request -> request.fail(cause, false)));
  }

  /**
   * Returns whether MPI is done with every message. Throws away whatever arrives meanwhile, so that
   * the peers' sends can end too.
   */
  private boolean tryLanding() {
    try {
      if (!Stranded.isAnyFreed()) {
        mailbox.discardUnclaimed();
        Patience.poll(this::landSome, System.nanoTime(), LANDING_NANOS);
      }
    } catch (RuntimeException | OutOfMemoryError _) {
      // The engine has its cause already, and probably this one.
    }
    return !hasFlights();
  }

  private boolean landSome() {
    outgoing.flights.test();
    incoming.flights.test();
    Probe.Arrival message = probe.next();
    if (message != null) {
      incoming.discard(message);
    }
    return !hasFlights();
  }
}
