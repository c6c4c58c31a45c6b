package io.mpirma.global;

import io.mpirma.internal.ffi.Memory;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.ffi.Requests;

/**
 * A batch's buckets in MPI: a few sends, and a few receives from any rank. A send ends only once it
 * is being received, so no rank holds more than these of another's. A receive is started only for a
 * message that a probe has found: MPICH 5 over UCX loses messages to receives that wait for any
 * source.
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
  private final Probe probe;

  // How many receives have been started, and how many of those have ended.
  private long receives;
  private long received;

  BucketMessages(long comm, int tag, int bucketWords) {
    this.comm = comm;
    this.tag = tag;
    this.probe = new Probe(comm, tag);
    this.bytes = (long) bucketWords * Long.BYTES;
    this.memory = Memory.allocate((SENDS + RECEIVES) * (DATA + bytes));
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

  /** As {@link Buckets#read}; 0 if none has come. */
  int tryReceive(long[] bucket) {
    while (receives - received < RECEIVES && probe.next()) {
      long request = incoming(receives++);
      probe.startReceive(request + DATA, request);
    }
    long oldest = incoming(received);
    if (received == receives || !Requests.test(oldest, oldest + FLAG)) {
      return 0;
    }
    received++;
    return Buckets.read(oldest + DATA, bucket);
  }

  private long incoming(long number) {
    return buffer(SENDS + (int) (number % RECEIVES));
  }

  private long buffer(int number) {
    return memory + number * (DATA + bytes);
  }

  /** Once every bucket of every rank has been received. */
  void free() {
    probe.free();
    Memory.free(memory);
  }
}
