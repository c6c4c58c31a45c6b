package io.mpirma.tests.scale;

import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.Transport;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** One rank's end of a network in which a frame takes one step, and credit is short. */
final class FakeTransport implements Transport {
  private static final int CREDIT_FRAMES = 4;

  private record Sent(long frame, int step) {}

  /** Memory that is read or written only once both ends have come, as MPI's may be. */
  private record Block(long address, long bytes, Runnable then, int step) {}

  private final Cluster cluster;
  private final int rank;
  private final List<FakeTransport> all;

  /** By sender, without empty queues. */
  private final Map<Integer, Queue<Sent>> inbox = new LinkedHashMap<>();

  // By peer, without empty queues.
  private final Map<Integer, Queue<Block>> sends = new LinkedHashMap<>();
  private final Map<Integer, Queue<Block>> receives = new LinkedHashMap<>();

  private long reserved;

  FakeTransport(Cluster cluster, int rank, List<FakeTransport> all) {
    this.cluster = cluster;
    this.rank = rank;
    this.all = all;
  }

  @Override
  public long reserve(int peer, int bytes) {
    if (bytes > LARGEST_FRAME) {
      throw new AssertionError("a frame of " + bytes + " bytes");
    }
    Queue<Sent> underWay = all.get(peer).inbox.get(rank);
    if (underWay != null && underWay.size() == CREDIT_FRAMES) {
      return 0;
    }
    Memory.free(reserved);
    reserved = Memory.allocate((long) Frame.HEADER + bytes);
    return reserved + Frame.HEADER;
  }

  @Override
  public void send(int peer, int word, int bytes) {
    long frame = reserved + Frame.HEADER;
    reserved = 0;
    Frame.label(frame, word, bytes);
    all.get(peer)
        .inbox
        .computeIfAbsent(rank, _ -> new ArrayDeque<>(2))
        .add(new Sent(frame, cluster.step()));
    cluster.count(rank, peer, bytes);
  }

  @Override
  public long peek(int peer) {
    Queue<Sent> frames = inbox.get(peer);
    return frames == null || frames.element().step() == cluster.step()
        ? 0
        : frames.element().frame();
  }

  @Override
  public int next() {
    for (int peer : inbox.keySet()) {
      if (peek(peer) != 0) {
        return peer;
      }
    }
    return NOBODY;
  }

  @Override
  public void release(int peer) {
    Queue<Sent> frames = inbox.get(peer);
    Memory.free(frames.remove().frame() - Frame.HEADER);
    if (frames.isEmpty()) {
      inbox.remove(peer);
    }
  }

  @Override
  public void sendInPlace(int peer, long address, long bytes, Runnable then) {
    cluster.lend(rank, address);
    sends
        .computeIfAbsent(peer, _ -> new ArrayDeque<>(2))
        .add(new Block(address, bytes, then, cluster.step()));
    cluster.count(rank, peer, Math.toIntExact(bytes));
  }

  @Override
  public void receiveInPlace(int peer, long address, long bytes, Runnable then) {
    cluster.lend(rank, address);
    receives
        .computeIfAbsent(peer, _ -> new ArrayDeque<>(2))
        .add(new Block(address, bytes, then, cluster.step()));
  }

  @Override
  public boolean flush() {
    List.copyOf(sends.keySet()).forEach(peer -> moveBlocksTo(all.get(peer)));
    List.copyOf(receives.keySet()).forEach(peer -> all.get(peer).moveBlocksTo(this));
    return sends.isEmpty() && receives.isEmpty();
  }

  private void moveBlocksTo(FakeTransport target) {
    while (sends.containsKey(target.rank)
        && target.receives.containsKey(rank)
        && sends.get(target.rank).element().step() < cluster.step()) {
      Block from = take(sends, target.rank);
      Block to = take(target.receives, rank);
      if (from.bytes() != to.bytes()) {
        throw new AssertionError(from + " meets " + to);
      }
      MemorySegment.copy(Memory.ALL, from.address(), Memory.ALL, to.address(), from.bytes());
      from.then().run();
      to.then().run();
    }
  }

  private static Block take(Map<Integer, Queue<Block>> blocks, int peer) {
    Block oldest = blocks.get(peer).remove();
    if (blocks.get(peer).isEmpty()) {
      blocks.remove(peer);
    }
    return oldest;
  }

  @Override
  public void serve() {}

  @Override
  public void free() {
    Memory.free(reserved);
    if (!inbox.isEmpty()) {
      throw new AssertionError("rank " + rank + " left frames from " + inbox.keySet());
    }
  }
}
