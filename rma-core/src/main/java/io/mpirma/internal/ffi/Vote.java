package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/**
 * The largest of each of a few words over a communicator, without blocking. MPI cannot cancel one,
 * so the memory of one that never ends is never freed.
 */
public final class Vote {
  private static final Downcall IALLREDUCE = new Downcall("MPI_Iallreduce", 7);
  private static final int FLAG = 8;
  private static final int WORDS = 16;

  private final long request;
  private final long[] words;
  private boolean done;
  private boolean abandoned;

  /** Collective. */
  public Vote(long comm, long... own) {
    this.words = own.clone();
    this.request = Memory.allocate(WORDS + 2L * own.length * Long.BYTES);
    long sent = request + WORDS + (long) own.length * Long.BYTES;
    MemorySegment.copy(own, 0, Memory.ALL, JAVA_LONG, sent, own.length);
    IALLREDUCE.call(sent, request + WORDS, own.length, Handles.INT64, Op.MAX.handle, comm, request);
  }

  public synchronized boolean isDone() {
    if (!done && !abandoned && Requests.test(request, request + FLAG)) {
      done = true;
      MemorySegment.copy(Memory.ALL, JAVA_LONG, request + WORDS, words, 0, words.length);
      Memory.free(request);
    }
    return done;
  }

  /** From now on {@link #isDone} makes no MPI call. */
  public synchronized void abandon() {
    abandoned = true;
  }

  /** Once it is done. */
  public synchronized long result(int word) {
    return words[word];
  }
}
