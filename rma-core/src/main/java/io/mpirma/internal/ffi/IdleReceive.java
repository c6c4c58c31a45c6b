package io.mpirma.internal.ffi;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;

/** A receive that never matches, so that testing it only lets MPI work. Any thread may call it. */
public final class IdleReceive {

  private static final AtomicIntegerFieldUpdater<IdleReceive> USERS =
      AtomicIntegerFieldUpdater.newUpdater(IdleReceive.class, "users");

  /**
   * MPI forbids two threads to use one request at once. It stays 1 after the cancel. It is a field,
   * so that a thread with no stack left can still clear it.
   */
  private volatile int users;

  private final long request = Memory.allocate(2 * Long.BYTES);
  private boolean posted;

  /** Does nothing if another thread is testing it. */
  public void test() {
    if (USERS.compareAndSet(this, 0, 1)) {
      try {
        if (!posted) {
          // The largest tag, which a program is least likely to send to itself with.
          Requests.receive(0, 0, 0, Comms.largestTag(), Handles.SELF, request);
          posted = true;
        }
        Requests.test(request, request + Long.BYTES);
      } finally {
        users = 0;
      }
    }
  }

  /** Ends it for good, unless a thread is testing it. */
  public boolean tryCancel() {
    boolean free = USERS.compareAndSet(this, 0, 1);
    if (free && posted) {
      Requests.cancel(request);
    }
    return free;
  }
}
