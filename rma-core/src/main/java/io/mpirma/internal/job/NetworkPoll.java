package io.mpirma.internal.job;

import io.mpirma.internal.base.Backoff;
import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Requests;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * Serves other ranks' one-sided operations while this process is outside MPI. Without RDMA, MPI
 * moves data only inside its calls, and {@code MPI_Iprobe} is the one that does so on every build.
 */
public final class NetworkPoll implements Progress.Task {
  private static final long SLEEP_NANOS = 250_000;

  /** How long a thread that waits in a collective serves the network itself, without sleeping. */
  private static final long SERVE_NANOS = 100_000_000;

  private static final AtomicInteger INSIDE_MPI = new AtomicInteger();
  private static volatile boolean owed;
  private static volatile boolean active;

  private static final NetworkPoll TASK = new NetworkPoll();
  private static final Object MEMBERSHIP = new Object();

  private final long flag = Memory.allocate(Integer.BYTES);
  private final List<Group> groups = new ArrayList<>();

  private NetworkPoll() {}

  /** Polls until {@link #end} has been called as often, with the same groups. */
  public static void begin(Group group) {
    synchronized (MEMBERSHIP) {
      if (TASK.add(group)) {
        Progress.add(TASK);
      }
    }
  }

  public static void end(Group group) {
    synchronized (MEMBERSHIP) {
      if (TASK.remove(group)) {
        Progress.remove(TASK);
      }
    }
  }

  /**
   * Keeps the progress thread out of MPI until {@link #leave}. Woken on the core of a thread that
   * holds one of MPI's spin locks, it would spin its whole time slice away.
   */
  public static void enter() {
    INSIDE_MPI.incrementAndGet();
  }

  /** Makes up for a skipped poll, since not every MPI call serves the network. */
  public static void leave() {
    try {
      if (owed) {
        TASK.probe();
      }
    } finally {
      INSIDE_MPI.decrementAndGet();
    }
  }

  /** Polls {@code done}, an MPI test, without sleeping for a while. Returns its last answer. */
  static boolean serveUntil(BooleanSupplier done) {
    if (!active || Thread.currentThread().isVirtual()) {
      return false;
    }
    enter();
    try {
      for (long start = System.nanoTime(); System.nanoTime() - start < SERVE_NANOS; ) {
        if (done.getAsBoolean()) {
          return true;
        }
        Backoff.yieldCore();
      }
      return false;
    } finally {
      leave();
    }
  }

  private synchronized boolean add(Group group) {
    groups.add(group);
    active = true;
    return groups.size() == 1;
  }

  private synchronized boolean remove(Group group) {
    groups.remove(group);
    active = !groups.isEmpty();
    return groups.isEmpty();
  }

  @Override
  public long poll() {
    if (INSIDE_MPI.get() == 0) {
      probe();
    } else {
      owed = true;
    }
    return SLEEP_NANOS;
  }

  /** One probe serves every communicator. */
  private synchronized void probe() {
    owed = false;
    if (!groups.isEmpty() && !Stranded.isAnyFreed()) {
      Requests.drive(groups.getFirst().comm(), flag);
    }
  }

  @Override
  public void failed(Throwable cause) {
    Patience.warn("operations on this rank now wait until it calls MPI, because of " + cause);
  }
}
