package io.mpirma.internal.progress;

import io.mpirma.internal.ffi.IdleReceive;

/**
 * Serves other ranks' one-sided operations. Without RDMA, MPI moves data only inside its calls, and
 * testing a receive that never matches is the one call that does so every time, on every build.
 */
public final class Network {
  private static final long POLL_NANOS = 250_000;

  private final Progress progress;
  private final Progress.Task poll;
  private final IdleReceive receive;
  private final NetworkGate gate = new NetworkGate();

  /** Open windows that cross a network, and those that every pass must serve. */
  private volatile int windows;

  private volatile int polled;

  /** Whether a poll was skipped because a thread was in MPI. */
  private volatile boolean owed;

  public Network(Progress progress) {
    IdleReceive idle = new IdleReceive();
    this.progress = progress;
    this.receive = idle;
    this.poll = new Poll();
  }

  private final class Poll implements Progress.Task {
    @Override
    public long advance(long now) {
      serve();
      return POLL_NANOS;
    }

    @Override
    public boolean hasOwnLock() {
      return true;
    }
  }

  /**
   * Counts a window in, or with -1 out. Only {@code inBackground} is it served when nobody waits.
   */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Every writer holds the lock.
  public synchronized void count(int change, boolean inBackground) {
    windows += change;
    if (inBackground) {
      polled += change;
      progress.schedule(poll, polled > 0);
    }
  }

  boolean isInUse() {
    return windows > 0;
  }

  /** For a waiter, beside its pass. */
  void serveUnlessPolled() {
    if (windows > 0 && polled == 0) {
      serve();
    }
  }

  /** Lets MPI work once, unless a thread is in it already. Any thread may call it. */
  public void serve() {
    if (gate.isHeld()) {
      owed = true;
    } else {
      receive.test();
    }
  }

  /** Before an operation's MPI calls. Until {@link #leave}, other threads keep out of MPI. */
  public void enter() {
    gate.enter();
  }

  /** Makes up for a skipped poll, since not every MPI call serves the network. */
  public void leave() {
    try {
      if (owed) {
        owed = false;
        receive.test();
      }
    } finally {
      gate.leave();
    }
  }

  /** MPI is being finalized. */
  public void stop() {
    Waiter.awaitLocally(receive::tryCancel);
  }
}
