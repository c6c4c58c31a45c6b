package io.mpirma.internal.ffi;

import java.util.concurrent.atomic.AtomicBoolean;

/** A receive that never matches, so that testing it only lets MPI work. Any thread may call it. */
public final class IdleReceive {

  /** MPI forbids two threads to use one request at once. It stays set after the cancel. */
  private final AtomicBoolean inUse = new AtomicBoolean();

  private final long request = Memory.allocate(2 * Long.BYTES);
  private boolean posted;

  /** Does nothing if another thread is testing it. */
  public void test() {
    if (inUse.compareAndSet(false, true)) {
      try {
        if (!posted) {
          // The largest tag, which a program is least likely to send to itself with.
          Requests.receive(0, 0, 0, Comms.largestTag(), Handles.SELF, request);
          posted = true;
        }
        Requests.test(request, request + Long.BYTES);
      } finally {
        inUse.setRelease(false); // Release: the next thread sees the request.
      }
    }
  }

  /** Ends it for good, unless a thread is testing it. */
  public boolean tryCancel() {
    boolean free = inUse.compareAndSet(false, true);
    if (free && posted) {
      Requests.cancel(request);
    }
    return free;
  }
}
