package io.mpirma.internal.channel;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.InFlight;
import io.mpirma.internal.ffi.Probe;
import io.mpirma.internal.ffi.Requests;
import io.mpirma.internal.progress.Network;
import io.mpirma.internal.progress.Waiter;
import io.mpirma.internal.quirk.MatchedProbes;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Frames as MPI's messages of one tag, and blocks in place as those of the next.
 *
 * <p>A peer's sends are completed in order, and every so often one is synchronous, so that it ends
 * only when the peer takes it. A bound on the sends that have not ended is therefore the credit.
 * Without one MPI buffers all that a slow rank is sent, and Open MPI loses the order of more than
 * 65,536 messages. A receive is started only for a message that a probe has found: MPICH 5 over UCX
 * loses messages to receives that wait for any source.
 */
public final class MpiTransport implements Transport {
  private static final int CREDIT_FRAMES = 256;
  private static final int CREDIT_BYTES = 2 << 20;
  private static final int SYNCHRONOUS_SENDS = 4;

  /** So many frames are received at once, so that their handshakes overlap. */
  private static final int RECEIVES = 3;

  private final long comm;
  private final int tag;
  private final Network network;
  private final Probe probe;
  private final MessagePool pool = new MessagePool();
  private final InFlight inPlace = new InFlight();
  private final @Nullable Peer[] peers;

  // The peers that have sends under way, and those that have frames here.
  private final List<Peer> sending = new ArrayList<>();
  private final Queue<Peer> receiving = new ArrayDeque<>();

  private MessagePool.@Nullable Message reserved;
  private int queued;
  private int misses;

  private static final class Peer {
    final int rank;
    final Queue<MessagePool.Message> sends = new ArrayDeque<>(2);
    final Queue<MessagePool.Message> frames = new ArrayDeque<>(2);
    long bytes;
    boolean listed;

    // Since the last synchronous send.
    int framesSince;
    long bytesSince;

    Peer(int rank) {
      this.rank = rank;
    }
  }

  public MpiTransport(long comm, int tag, Network network) {
    this.comm = comm;
    this.tag = tag;
    this.network = network;
    this.probe = new Probe(comm, tag, MatchedProbes.areSafe());
    this.peers = new @Nullable Peer[Comms.size(comm)];
  }

  private Peer peer(int rank) {
    Peer peer = peers[rank];
    if (peer == null) {
      peer = new Peer(rank);
      peers[rank] = peer;
    }
    return peer;
  }

  @Override
  public long reserve(int rank, int bytes) {
    Peer peer = peer(rank);
    int count = peer.sends.size();
    // Testing a send that has not ended costs a system call, so small ones are left to add up.
    if (count > 0 && (count % 16 == 0 || peer.bytes > LARGEST_FRAME / 4)) {
      endSends(peer);
    }
    if (peer.sends.size() >= CREDIT_FRAMES || peer.bytes >= CREDIT_BYTES) {
      return 0;
    }
    if (reserved != null) {
      pool.give(reserved);
    }
    MessagePool.Message message = pool.take(bytes);
    reserved = message;
    return message.frame;
  }

  @Override
  public void send(int rank, int word, int bytes) {
    MessagePool.Message message = Invariant.present(reserved);
    Peer peer = peer(rank);
    reserved = null;
    peer.bytesSince += bytes;
    boolean synchronous =
        ++peer.framesSince >= CREDIT_FRAMES / SYNCHRONOUS_SENDS
            || peer.bytesSince >= CREDIT_BYTES / SYNCHRONOUS_SENDS;
    if (synchronous) {
      peer.framesSince = 0;
      peer.bytesSince = 0;
    }
    Frame.label(message.frame, word, bytes);
    Requests.send(
        message.frame - Frame.HEADER,
        Frame.HEADER + bytes,
        rank,
        tag,
        comm,
        synchronous,
        message.request);
    message.pending = true;
    peer.sends.add(message);
    peer.bytes += bytes;
    if (!peer.listed) {
      peer.listed = true;
      sending.add(peer);
    }
  }

  private boolean endSends(Peer peer) {
    for (MessagePool.Message oldest; (oldest = peer.sends.peek()) != null && oldest.hasEnded(); ) {
      peer.sends.remove();
      peer.bytes -= Frame.bytes(oldest.frame);
      pool.give(oldest);
    }
    return peer.sends.isEmpty();
  }

  @Override
  public long peek(int rank) {
    Peer peer = peer(rank);
    MessagePool.Message first = peer.frames.peek();
    if (first == null || (first.pending && peer.frames.size() < RECEIVES)) {
      receive(rank);
      first = peer.frames.peek();
    }
    return first != null && first.hasEnded() ? first.frame : 0;
  }

  @Override
  public int next() {
    int ready = firstReady();
    return ready == NOBODY && queued < 2 * RECEIVES && receive(Probe.ANY_SOURCE)
        ? firstReady()
        : ready;
  }

  private int firstReady() {
    for (int i = receiving.size(); i > 0; i--) {
      Peer peer = receiving.element();
      if (peer.frames.element().hasEnded()) {
        return peer.rank;
      }
      receiving.add(receiving.remove());
    }
    return NOBODY;
  }

  private boolean receive(long source) {
    if (!probe.next(source)) {
      if (++misses % 4 == 0) {
        network.serve(); // Under some builds a probe lets MPI work only now and then.
      }
      return false;
    }
    MessagePool.Message message = pool.take(probe.bytes() - Frame.HEADER);
    Peer peer = peer(probe.source());
    message.pending = probe.receive(message.frame - Frame.HEADER, message.request);
    if (peer.frames.isEmpty()) {
      receiving.add(peer);
    }
    peer.frames.add(message);
    queued++;
    return true;
  }

  @Override
  public void release(int rank) {
    Peer peer = peer(rank);
    pool.give(peer.frames.remove());
    queued--;
    if (peer.frames.isEmpty()) {
      receiving.remove(peer);
    }
  }

  @Override
  public void sendInPlace(int peer, long address, long bytes, Runnable then) {
    inPlace.send(address, bytes, peer, tag + 1L, comm, then);
  }

  @Override
  public void receiveInPlace(int peer, long address, long bytes, Runnable then) {
    inPlace.receive(address, bytes, peer, tag + 1L, comm, then);
  }

  @Override
  public boolean flush() {
    inPlace.test();
    for (int i = sending.size() - 1; i >= 0; i--) {
      if (endSends(sending.get(i))) {
        Collections.swap(sending, i, sending.size() - 1);
        sending.removeLast().listed = false;
      }
    }
    return sending.isEmpty() && inPlace.size() == 0;
  }

  @Override
  public void serve() {
    network.serve();
  }

  @Override
  public void free() {
    Waiter.awaitLocally(this::flush);
    if (reserved != null) {
      pool.give(reserved);
    }
    pool.free();
    probe.free();
  }
}
