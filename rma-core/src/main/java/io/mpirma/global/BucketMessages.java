package io.mpirma.global;

import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Requests;

/**
 * A batch's buckets in MPI: a few sends, and a few receives from any rank. A send ends only once it
 * is being received, so no rank holds more than these of another's.
 */
final class BucketMessages {
  private static final int SENDS = 4;
  private static final int RECEIVES = 4;

  /** Before a bucket lie its request, and a flag for testing that. */
  private static final int DATA = 64;

  private static final int FLAG = 8;

  private final long comm;
  private final int tag;
  private final long bytes;
  private final long memory;
  private final boolean[] sending = new boolean[SENDS];
  private int nextReceive;

  BucketMessages(long comm, int tag, int bucketWords) {
    this.comm = comm;
    this.tag = tag;
    this.bytes = (long) bucketWords * Long.BYTES;
    this.memory = Memory.allocate((SENDS + RECEIVES) * (DATA + bytes));
  }

  void listen() {
    for (int i = 0; i < RECEIVES; i++) {
      post(buffer(SENDS + i));
    }
  }

  /** Returns false if every send is under way. */
  boolean trySend(Buckets buckets, int rank) {
    for (int i = 0; i < SENDS; i++) {
      if (isIdle(i)) {
        long request = buffer(i);
        Requests.send(
            request + DATA, buckets.write(rank, request + DATA), rank, tag, comm, true, request);
        sending[i] = true;
        return true;
      }
    }
    return false;
  }

  boolean areAllSent() {
    for (int i = 0; i < SENDS; i++) {
      if (!isIdle(i)) {
        return false;
      }
    }
    return true;
  }

  private boolean isIdle(int send) {
    sending[send] = sending[send] && !Requests.test(buffer(send), buffer(send) + FLAG);
    return !sending[send];
  }

  /**
   * As {@link Buckets#read}; 0 if none has come. MPI matches the receives in the order of posting.
   */
  int tryReceive(long[] bucket) {
    long request = buffer(SENDS + nextReceive);
    if (!Requests.test(request, request + FLAG)) {
      return 0;
    }
    int end = Buckets.read(request + DATA, bucket);
    post(request);
    nextReceive = (nextReceive + 1) % RECEIVES;
    return end;
  }

  private void post(long request) {
    Requests.receive(request + DATA, bytes, Requests.ANY_SOURCE, tag, comm, request);
  }

  private long buffer(int number) {
    return memory + number * (DATA + bytes);
  }

  /** Once every bucket of every rank has been received. */
  void free() {
    for (int i = 0; i < RECEIVES; i++) {
      Requests.cancel(buffer(SENDS + i));
    }
    Memory.free(memory);
  }
}
