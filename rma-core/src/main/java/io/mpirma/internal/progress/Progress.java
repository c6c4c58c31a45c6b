package io.mpirma.internal.progress;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The work that a process owes its peers and its own requests. It is done in passes, one at a time,
 * by whichever thread is waiting; a background thread runs them when none is.
 */
public final class Progress {
  /** Work that every pass advances. */
  public interface Task {
    /**
     * Does what can be done now, and deals with its own failures. Returns how many nanoseconds may
     * pass until the next call: 0 if it did something, and {@link #SOON} if it is about to.
     */
    long advance(long now);

    /**
     * Whether it guards its own state, and so is advanced also while a callback waits for a peer.
     * The state of any other is guarded by being inside a pass.
     */
    default boolean hasOwnLock() {
      return false;
    }
  }

  public static final long SOON = 1;
  public static final long NOTHING_DUE = Long.MAX_VALUE;

  /** After a callback, the background thread runs the passes for this long, as more may follow. */
  private static final long LEAD_NANOS = 300_000;

  static final String WOULD_BLOCK =
      " would block the progress thread, which runs this callback; chain futures, or move the"
          + " work to another thread with thenRunAsync";

  private final AtomicReference<@Nullable Thread> inside = new AtomicReference<>();
  private final AtomicLong lastDriven = new AtomicLong(System.nanoTime());
  private volatile Task[] tasks = {};
  private volatile long leadUntil = System.nanoTime();
  private volatile boolean sentFor;
  private volatile @Nullable BackgroundThread background;

  /** A hint for the job's report, so threads may race on it. */
  private boolean requestEnded;

  public synchronized void add(Task task) {
    Task[] before = tasks;
    if (!Arrays.asList(before).contains(task)) {
      Task[] more = new Task[before.length + 1];
      Arrays.setAll(more, i -> i < before.length ? before[i] : task);
      tasks = more;
    }
    if (background == null) {
      background = BackgroundThread.start(this);
    }
    wake(true);
  }

  /** A pass that is under way may still advance it. */
  public synchronized void remove(Task task) {
    tasks = Arrays.stream(tasks).filter(other -> !other.equals(task)).toArray(Task[]::new);
    wake(true);
  }

  public void schedule(Task task, boolean wanted) {
    if (wanted) {
      add(task);
    } else {
      remove(task);
    }
  }

  public boolean hasTasks() {
    return tasks.length > 0;
  }

  /** Lets the background thread end, unless there are tasks. Returns whether it did. */
  synchronized boolean retire() {
    if (!hasTasks()) {
      background = null;
    }
    return background == null;
  }

  /**
   * Tells the background thread of new work. Unless it is {@code urgent}, that is left for up to a
   * millisecond to a thread that has lately been waiting, and probably soon will be again.
   */
  public void wake(boolean urgent) {
    BackgroundThread thread = background;
    if (thread != null) {
      thread.wake(urgent);
    }
  }

  /** Takes the place of a pass, until {@link #leave}, unless one is under way. */
  public boolean tryEnter() {
    return inside.compareAndSet(null, Thread.currentThread());
  }

  public void leave() {
    inside.setRelease(null); // Release: the next pass sees all that this one did.
  }

  public boolean isInsidePass() {
    return Thread.currentThread().equals(inside.get());
  }

  public static boolean isBackgroundThread() {
    return BackgroundThread.isCurrent();
  }

  /** Nothing advances while a pass waits, so it may not. */
  public void requireOutsidePass(Object call) {
    if (isInsidePass() && BrokenProtocol.exists() && !isBackgroundThread()) {
      leave(); // The error kept this thread from leaving.
    } else if (isInsidePass()) {

      throw new IllegalStateException(call + WOULD_BLOCK);
    }
  }

  /**
   * Inside a pass: whether it may flush, or run a program's callbacks. Only the background thread
   * does, since a thread of the program may have a time limit, or hold locks that they take. If
   * not, that thread is sent for.
   */
  public boolean mayBlock(long now) {
    leadUntil = now + LEAD_NANOS;
    if (BackgroundThread.isCurrent()) {
      return true;
    }
    wake(true);
    return false;
  }

  /** Inside a pass: leaves the next one, and no more, to the background thread. */
  public void sendForBackground() {
    sentFor = true;
    wake(true);
  }

  /** A pass by a thread of the program. With {@code relieving}, the background thread may rest. */
  long drive(long now, boolean relieving) {
    if (!hasTasks()) {
      return NOTHING_DUE;
    } else if (isInsidePass()) {
      return serveInsidePass(now);
    } else if (sentFor || isLeading(now)) {
      return NOTHING_DUE;
    }
    if (relieving) {
      lastDriven.setOpaque(now);
    }
    return pass(now, NOTHING_DUE);
  }

  private long serveInsidePass(long now) {
    long due = NOTHING_DUE;
    for (Task task : tasks) {
      due = task.hasOwnLock() ? Math.min(due, task.advance(now)) : due;
    }
    return due;
  }

  /** Whether a thread of the program has been running passes within {@code nanos}. */
  boolean isDriven(long now, long nanos) {
    return (now - lastDriven.getOpaque() < nanos || inside.get() != null)
        && !sentFor
        && !isLeading(now);
  }

  /** Whether the background thread has lately had work that only it may do. */
  boolean isLeading(long now) {
    return now - leadUntil < 0;
  }

  /** Returns the nanoseconds until the next pass is due, or {@code ifTaken} if one is under way. */
  long pass(long now, long ifTaken) {
    try {
      return tryEnter() ? advanceTasks(now) : ifTaken;
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private long advanceTasks(long now) {
    try {
      if (sentFor && isBackgroundThread()) {
        sentFor = false;
      }
      long due = NOTHING_DUE;
      for (Task task : tasks) {
        due = Math.min(due, task.advance(now));
      }
      return due;
    } finally {
      leave();
    }
  }

  /** In a pass. */
  public void noteEndedRequest() {
    if (!requestEnded) {
      requestEnded = true;
    }
  }

  /** Whether an engine's request has ended since the last call. */
  public boolean takeEndedRequest() {
    boolean ended = requestEnded;
    requestEnded = false;
    return ended;
  }
}
