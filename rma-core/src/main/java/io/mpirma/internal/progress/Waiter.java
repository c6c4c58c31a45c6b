package io.mpirma.internal.progress;

import io.mpirma.internal.base.Log;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.progress.Place.Activity;
import io.mpirma.internal.trace.Trace;
import io.mpirma.internal.unwind.CallStack;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The one way to wait. It spins, then yields, then sleeps, and runs a progress pass at every turn.
 * A healthy peer may take hours, so a long wait is only listed for the job's report; once a rank
 * has failed, it throws. Waits ignore interrupts and keep them set, and allocate nothing for their
 * first second.
 */
public final class Waiter {
  public static final long FOR_EVER = Long.MAX_VALUE;
  public static final String GIVES_UP = " and gives up, as -Dio.mpirma.closeTimeout asks";

  /** From then on a wait is listed, and its thread asks whether it is holding an exception back. */
  private static final long LONG_NANOS = 1_000_000_000;

  private static final long SPIN_NANOS = 2_000;

  /**
   * A yield costs as much as a message, so with a core to itself a waiter yields only this often.
   */
  private static final long LONE_SPIN_NANOS = 30_000;

  /** A yield that takes longer has let another thread run. */
  private static final long LONE_YIELD_NANOS = 8_000;

  private static final long YIELD_NANOS = 300_000;

  /** A sleep delays every operation of a peer that this rank serves. */
  private static final long NETWORK_YIELD_NANOS = 20_000_000;

  /**
   * Waking a sleeper takes ten times as long as C takes to answer. So a thread polls for this long,
   * unless others want half of its core.
   */
  private static final long LONE_POLL_NANOS = 25_000_000;

  private static final long LONGEST_SLEEP_NANOS = 1_000_000;

  /**
   * How often a thread that sleeps until it is woken looks whether an error has lost the waking.
   */
  private static final long RECHECK_NANOS = 10_000_000_000L;

  private final Progress progress;
  private final Network network;
  private final Trace trace;
  private final Failure failure;
  private final LongWaits longWaits;
  private final Supplier<String> jobReport;

  private final Set<String> warnedPlaces = ConcurrentHashMap.newKeySet();

  /** Whether other threads wanted the core at the last yield. A hint, so threads may race on it. */
  private boolean crowded;

  /** A hint likewise: a loop of waits that end by their limit would poll for ever. */
  private boolean timedOut;

  /** Only the thread that has set it can find itself here. */
  private @Nullable Thread callbackWaits;

  /** Where the job's ranks were when a wait last outlasted {@code closeTimeout}. */
  private volatile String lastReport = "";

  /** {@code jobReport} asks the ranks where they are, and may take some seconds. */
  public Waiter(
      Progress progress,
      Network network,
      Trace trace,
      Failure failure,
      LongWaits longWaits,
      Supplier<String> jobReport) {
    this.longWaits = longWaits;
    this.jobReport = jobReport;
    this.failure = failure;
    this.trace = trace;
    this.progress = progress;
    this.network = network;
  }

  /** Waits for a peer. Returns false if {@code closeTimeout} passes first. */
  public boolean await(BooleanSupplier done, Awaited whoWaitsForWhat) {
    // Most waits end before the property has been read.
    return awaitSilently(done, SPIN_NANOS) || awaitPeer(done, Activity.WAITING, whoWaitsForWhat);
  }

  /** The message for a wait that {@code closeTimeout} has just ended. */
  public String givesUp(Awaited whoWaitsForWhat) {
    return whoWaitsForWhat.describe() + GIVES_UP + ". In the job, " + lastReport;
  }

  /**
   * As {@link #await}, for what the peer's passes do whatever its program is doing. A callback may
   * wait for that too, and serves this rank's peers meanwhile.
   */
  public boolean awaitService(BooleanSupplier done, Awaited whoWaitsForWhat) {
    if (!progress.isInsidePass()) {
      return await(done, whoWaitsForWhat);
    }
    callbackWaits = Thread.currentThread();
    try {
      return await(done, whoWaitsForWhat);
    } finally {
      callbackWaits = null;
    }
  }

  /** As {@link #await}, for a close that is not known to be caused by an exception. */
  public boolean awaitInClose(BooleanSupplier done, Awaited whoWaitsForWhat) {
    return awaitPeer(done, Activity.CLOSING, whoWaitsForWhat);
  }

  private boolean awaitPeer(BooleanSupplier done, Activity activity, Awaited what) {
    return awaitTraced(done, Settings.closeTimeoutNanos(), true, activity, what);
  }

  /** A wait with the caller's own limit, which may be none, in place of {@code closeTimeout}. */
  public boolean await(BooleanSupplier done, long limitNanos, Awaited whoWaitsForWhat) {
    return awaitTraced(done, limitNanos, false, waitingFor(limitNanos), whoWaitsForWhat);
  }

  private static Activity waitingFor(long limitNanos) {
    return limitNanos == FOR_EVER ? Activity.WAITING : Activity.TIMING_OUT;
  }

  private boolean awaitTraced(
      BooleanSupplier done,
      long limitNanos,
      boolean isCloseTimeout,
      Activity activity,
      Awaited what) {
    if (done.getAsBoolean()) {
      return true;
    } else if (!Trace.isOn()) {
      return awaitListed(done, limitNanos, isCloseTimeout, activity, what);
    }
    TracedWait traced = new TracedWait(trace, done, what);
    try {
      return awaitListed(traced, limitNanos, isCloseTimeout, activity, what);
    } finally {
      traced.end();
    }
  }

  private boolean awaitListed(
      BooleanSupplier done,
      long limitNanos,
      boolean isCloseTimeout,
      Activity activity,
      Awaited what) {
    long start = System.nanoTime();
    // However short closeTimeout is, the ranks that wait together are listed before one gives up.
    long unlisted = Math.min(LONG_NANOS, isCloseTimeout ? limitNanos / 2 : limitNanos);
    if (loop(done, start, unlisted, true)) {
      return true;
    } else if (unlisted == limitNanos) {
      return false;
    }
    warnOfPassingException();
    LongWaits.Wait listed = longWaits.add(start, activity, what);
    try {
      boolean ended = loop(done, start, limitNanos, true);
      if (!ended && isCloseTimeout) {
        lastReport = jobReport.get();
      }
      return ended;
    } finally {
      longWaits.remove(listed);
    }
  }

  /** A short wait, which is neither traced nor listed. Returns false once the limit has passed. */
  public boolean awaitSilently(BooleanSupplier done, long limitNanos) {
    return done.getAsBoolean() || loop(done, System.nanoTime(), limitNanos, true);
  }

  /**
   * Waits for something that can wake its thread, also when a rank fails: runs passes for a while,
   * and then leaves them to the background thread. {@code sleep} returns when it is {@code done},
   * or at the latest after the nanoseconds that it is given.
   */
  public void awaitWakeUp(
      BooleanSupplier done, long limitNanos, LongConsumer sleep, Supplier<Awaited> what) {
    long start = System.nanoTime();
    long unlisted = Math.min(limitNanos, LONG_NANOS);
    if (loop(done, start, unlisted, false)) {
      return;
    }
    progress.wake(true);
    sleep.accept(unlisted - (System.nanoTime() - start));
    timedOut = !done.getAsBoolean();
    if (limitNanos > unlisted && !done.getAsBoolean()) {
      warnOfPassingException();
      LongWaits.Wait listed = longWaits.add(start, waitingFor(limitNanos), what.get());
      try {
        while (!done.getAsBoolean() && System.nanoTime() - start < limitNanos) {
          BrokenProtocol.check();
          sleep.accept(Math.min(limitNanos - (System.nanoTime() - start), RECHECK_NANOS));
        }
      } finally {
        longWaits.remove(listed);
      }
    }
  }

  private boolean loop(BooleanSupplier done, long start, long limitNanos, boolean maySleep) {
    if (!Thread.currentThread().equals(callbackWaits)) {
      progress.requireOutsidePass("waiting");
    }
    boolean virtual = Thread.currentThread().isVirtual();
    long leastAwake = network.isInUse() && !virtual ? NETWORK_YIELD_NANOS : YIELD_NANOS;
    long mostAwake = virtual || timedOut ? leastAwake : LONE_POLL_NANOS;
    boolean awake = true;
    long yielded = 0; // What other threads have had of the core since the last work.
    for (long now = start, lastWork = start, lastPause = start; ; now = System.nanoTime()) {
      long due = progress.drive(now, awake);
      network.serveUnlessPolled();
      if (done.getAsBoolean()) {
        if (timedOut && now - start >= YIELD_NANOS) {
          timedOut = false;
        }
        return true;
      } else if (maySleep) {
        failure.check();
      }
      if (due <= Progress.SOON) {
        lastWork = now;
        yielded = 0;
      }
      long idle = now - lastWork;
      awake = idle < leastAwake || (awake && idle < mostAwake && 2 * yielded < idle);
      if (now - start >= limitNanos) {
        timedOut |= limitNanos >= YIELD_NANOS;
        return false;
      } else if (!awake && !maySleep) {
        return false;
      }
      if (due == 0 && !virtual) {
        lastPause = now;
      } else if (!awake) {
        sleep(Math.min(due, sleepAfter(idle)));
      } else if (now - lastPause < spinNanos(crowded || virtual)) {
        Thread.onSpinWait();
      } else {
        long before = System.nanoTime();
        sleep(0);
        long after = System.nanoTime();
        crowded = isCrowded(after - before);
        yielded += crowded ? after - before : 0;
        lastPause = crowded ? start : after;
      }
    }
  }

  static long spinNanos(boolean crowded) {
    return crowded ? SPIN_NANOS : LONE_SPIN_NANOS;
  }

  static boolean isCrowded(long yieldNanos) {
    return yieldNanos > LONE_YIELD_NANOS;
  }

  /** What a wait does at each turn, for a caller that polls in a loop of its own. */
  public void makeProgress() {
    progress.drive(System.nanoTime(), true);
    network.serveUnlessPolled();
  }

  private void warnOfPassingException() {
    CallStack.passingException()
        .filter(warnedPlaces::add)
        .ifPresent(
            place ->
                Log.warn(
                    "an exception is passing through a finally or catch block, and is held back by"
                        + " the wait at "
                        + place
                        + ". If the peers cannot come, move that call to the end of its try"
                        + " block."));
  }

  /** Waits for a step of another thread of this process. It runs no pass, so a pass may call it. */
  public static void awaitLocally(BooleanSupplier done) {
    for (long start = System.nanoTime(); !done.getAsBoolean(); ) {
      long waited = System.nanoTime() - start;
      if (waited < SPIN_NANOS) {
        Thread.onSpinWait();
      } else {
        sleep(sleepAfter(waited));
      }
    }
  }

  /** As {@link #awaitLocally}, for a lock. Throws if an error may have left it held for ever. */
  public static void awaitLock(BooleanSupplier tryLock) {
    awaitLocally(
        () -> {
          BrokenProtocol.check();
          return tryLock.getAsBoolean();
        });
  }

  /** How long to sleep so as to add only a small part to a wait; 0 at first. */
  static long sleepAfter(long waitedNanos) {
    return waitedNanos < YIELD_NANOS ? 0 : Math.min(waitedNanos / 16, LONGEST_SLEEP_NANOS);
  }

  /** Sleeps until woken, for at most {@code nanos}; with 0, yields. */
  @SuppressWarnings("ThreadPriorityCheck") // With more ranks than cores, the peer needs this one.
  public static void sleep(long nanos) {
    if (nanos == 0) {
      Thread.yield();
      return;
    }
    boolean interrupted = Thread.interrupted(); // It would turn every sleep into a spin.
    LockSupport.parkNanos(nanos);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
