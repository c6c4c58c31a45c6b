package io.mpirma.internal.collective;

import io.mpirma.internal.ffi.Requests;
import io.mpirma.internal.quirk.EagerSends;
import java.util.stream.Stream;

/** Chunks as MPI's messages on a group's private communicator. */
final class MpiLink implements Link {
  private static final int TAG = 0;
  private static final int CHUNK_BYTES = 256 * 1024;
  private static final int SENDS = 4;
  private static final int RECEIVES = 2;

  /** Before a chunk lie its request, and a flag for testing that. */
  private static final int DATA = 64;

  private static final int FLAG = 8;

  private final long comm;
  private final Staging[] buffers =
      Stream.generate(Staging::new).limit(SENDS + RECEIVES).toArray(Staging[]::new);

  // How many have been started, and how many of those have ended.
  private int sends;
  private int sent;
  private int receives;
  private int received;

  MpiLink(long comm) {
    this.comm = comm;
  }

  @Override
  public int chunkBytes() {
    return CHUNK_BYTES;
  }

  @Override
  public long reserve(int peer, int bytes) {
    return sends - sent < SENDS || endOldestSend()
        ? outgoing(sends).atLeast(DATA + bytes) + DATA
        : 0;
  }

  @Override
  public void send(int peer, int bytes) {
    long request = outgoing(sends++).address();
    Requests.send(
        request + DATA, bytes, peer, TAG, comm, EagerSends.mustBeSynchronous(bytes), request);
  }

  @Override
  public long poll(int peer, int bytes, int nextBytes) {
    if (receives == received) {
      receives = received = 0; // Small collectives then use one buffer.
      post(peer, bytes);
    }
    if (receives == received + 1 && nextBytes > 0) {
      post(peer, nextBytes); // Its handshake then overlaps the reading of this one.
    }
    long request = incoming(received).address();
    return Requests.test(request, request + FLAG) ? request + DATA : 0;
  }

  private void post(int peer, int bytes) {
    long request = incoming(receives++).atLeast(DATA + bytes);
    Requests.receive(request + DATA, bytes, peer, TAG, comm, request);
  }

  @Override
  public void release(int peer) {
    received++;
  }

  /** Whether every send has ended. One may need this rank's help until then. */
  boolean isFlushed() {
    while (sent < sends) {
      if (!endOldestSend()) {
        return false;
      }
    }
    sends = sent = 0;
    return true;
  }

  private boolean endOldestSend() {
    long request = outgoing(sent).address();
    boolean ended = Requests.test(request, request + FLAG);
    sent += ended ? 1 : 0;
    return ended;
  }

  private Staging outgoing(int number) {
    return buffers[number % SENDS];
  }

  private Staging incoming(int number) {
    return buffers[SENDS + number % RECEIVES];
  }

  void free() {
    Stream.of(buffers).forEach(Staging::free);
  }
}
