package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/**
 * A nonblocking collective on a few 64-bit words. MPI cannot cancel one, so the memory of an
 * exchange that is given up is never freed.
 */
public final class WordExchange {
  private static final Downcall IALLREDUCE = new Downcall("MPI_Iallreduce", 7);
  private static final Downcall IALLGATHER = new Downcall("MPI_Iallgather", 8);

  private static final Downcall IBARRIER = new Downcall("MPI_Ibarrier", 2);

  private final long request;
  private final long sent;
  private final long received;
  private final int receivedWords;

  private WordExchange(long[] words, int receivedWords) {
    this.request = Memory.allocate((2L + words.length + receivedWords) * Long.BYTES);
    this.sent = request + 2 * Long.BYTES;
    this.received = sent + (long) words.length * Long.BYTES;
    this.receivedWords = receivedWords;
    MemorySegment.copy(words, 0, Memory.ALL, JAVA_LONG, sent, words.length);
  }

  public static WordExchange reduce(long comm, long operation, long... words) {
    WordExchange it = new WordExchange(words, words.length);
    IALLREDUCE.call(it.sent, it.received, words.length, Handles.INT64, operation, comm, it.request);
    return it;
  }

  public static WordExchange gather(long comm, int ranks, long... words) {
    WordExchange it = new WordExchange(words, words.length * ranks);
    long type = Handles.INT64;
    IALLGATHER.call(it.sent, words.length, type, it.received, words.length, type, comm, it.request);
    return it;
  }

  public static WordExchange barrier(long comm) {
    WordExchange it = new WordExchange(new long[0], 0);
    IBARRIER.call(comm, it.request);
    return it;
  }

  public boolean isDone() {
    return Requests.test(request, request + Long.BYTES);
  }

  /** The result of an exchange that is done. Frees its memory. */
  public long[] take() {
    long[] words = new long[receivedWords];
    MemorySegment.copy(Memory.ALL, JAVA_LONG, received, words, 0, receivedWords);
    Memory.free(request);
    return words;
  }
}
