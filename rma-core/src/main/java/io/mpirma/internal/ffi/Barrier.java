package io.mpirma.internal.ffi;

/**
 * A nonblocking barrier. MPI cannot cancel one, so the memory of one that never ends is never
 * freed.
 */
public final class Barrier {
  private static final Downcall IBARRIER = new Downcall("MPI_Ibarrier", 2);

  private final long request = Memory.allocate(2 * Long.BYTES);
  private boolean done;

  public Barrier(long comm) {
    IBARRIER.call(comm, request);
  }

  public boolean isDone() {
    if (!done && Requests.test(request, request + Long.BYTES)) {
      done = true;
      Memory.free(request);
    }
    return done;
  }
}
