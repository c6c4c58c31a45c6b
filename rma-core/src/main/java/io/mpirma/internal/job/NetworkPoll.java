package io.mpirma.internal.job;

import io.mpirma.internal.base.Patience;
import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Requests;
import java.util.ArrayList;
import java.util.List;

/**
 * Serves other ranks' one-sided operations while this process is outside MPI. Without RDMA, MPI
 * moves data only inside its calls, and {@code MPI_Iprobe} is the one that does so on every build.
 */
public final class NetworkPoll implements Progress.Task {
  private static final long SLEEP_NANOS = 200_000;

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

  private synchronized boolean add(Group group) {
    groups.add(group);
    return groups.size() == 1;
  }

  private synchronized boolean remove(Group group) {
    groups.remove(group);
    return groups.isEmpty();
  }

  @Override
  public synchronized long poll() {
    if (!groups.isEmpty()) {
      // One probe serves every communicator.
      Requests.drive(groups.getFirst().comm(), flag);
    }
    return SLEEP_NANOS;
  }

  @Override
  public void failed(Throwable cause) {
    Patience.warn("operations on this rank now wait until it calls MPI, because of " + cause);
  }
}
