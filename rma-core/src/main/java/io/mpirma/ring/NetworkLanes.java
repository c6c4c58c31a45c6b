package io.mpirma.ring;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.channel.Channel;
import io.mpirma.internal.channel.Frame;
import io.mpirma.internal.channel.Termination;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.progress.Progress;
import io.mpirma.internal.progress.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.ReentrantLock;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * A safe ring's lanes that cannot use shared memory, on one channel. It has a lock of its own, so
 * that a ring works while a callback holds the pass. Any thread may call it.
 *
 * <p>A piece of a message is a frame whose word is twice its offset, plus 1 for the last.
 */
final class NetworkLanes implements Progress.Task {
  // The other frames: an end's acknowledged sequence and state; and a question with its answer.
  private static final int FROM_SOURCE = -1;
  private static final int FROM_DESTINATION = -2;
  private static final int PING = -3;
  private static final int PONG = -4;

  private static final long POLL_NANOS = 250_000;

  private final Group group;
  private final MpiRuntime runtime;
  private final Channel channel;
  private final ReentrantLock lock = new ReentrantLock();
  private final @Nullable ChannelWire[] sources;
  private final @Nullable ChannelWire[] destinations;
  private final List<ChannelWire> wires = new ArrayList<>();
  private final Termination termination = new Termination();
  private final Runnable complete;

  /**
   * The peers that were sent something since their last ping, and those whose ping is to be
   * answered.
   */
  private final BitSet unconfirmed = new BitSet();

  private final Queue<Integer> pinged = new ArrayDeque<>();
  private int pings;
  private boolean owesNews;
  private boolean slotsAreGone;
  private boolean inUse;
  private boolean ended;

  /** Within a collective. */
  @SuppressWarnings("methodref.receiver.bound") // No collective begins before this is constructed.
  NetworkLanes(Group group) {
    this.group = group;
    this.runtime = group.runtime();
    this.channel = group.openChannel();
    this.sources = new @Nullable ChannelWire[group.size()];
    this.destinations = new @Nullable ChannelWire[group.size()];
    this.complete = this::complete;
  }

  /** Before {@link #start}. */
  Wire open(LaneLayout layout, boolean isSource, MemorySegment own) {
    ChannelWire wire = new ChannelWire(this, layout, isSource, own);
    (isSource ? sources : destinations)[wire.peer] = wire;
    wires.add(wire);
    return wire;
  }

  /** If the ends are not {@code whole}, for want of heap, what the peers send is thrown away. */
  void start(boolean whole) {
    slotsAreGone = !whole;
    inUse = !whole || !wires.isEmpty();
    if (inUse) {
      runtime.progress().add(this);
      runtime.beforeCollectives(complete, true);
    }
  }

  /** The destination always has room, so credit comes without its program. */
  void send(int peer, Object payload, int offset, int length) {
    int done = trySend(peer, payload, offset, 0, length);
    if (done >= 0) {
      int[] at = {done};
      Waiter.awaitLocally(
          () -> {
            runtime.failure().check();
            receive();
            return (at[0] = trySend(peer, payload, offset, at[0], length)) < 0;
          });
    }
    if (peer == group.rank()) {
      receive();
    }
  }

  /** Returns how far it got, or -1 for all the way. */
  private int trySend(int peer, Object payload, int offset, int from, int length) {
    lock.lock();
    try {
      for (int done = from; ; ) {
        int bytes = Math.min(length - done, channel.largestFrame(peer));
        long frame = channel.reserve(peer, bytes);
        if (frame == 0) {
          return done;
        }
        Wire.copy(payload, offset + done, ALL, frame, bytes);
        channel.send(peer, done << 1 | (done + bytes == length ? 1 : 0), bytes);
        unconfirmed.set(peer);
        done += bytes;
        if (done == length) {
          return -1;
        }
      }
    } finally {
      lock.unlock();
    }
  }

  void update(ChannelWire wire, long acknowledged, long state) {
    lock.lock();
    try {
      wire.acknowledged = Math.max(wire.acknowledged, acknowledged);
      wire.state = Math.max(wire.state, state);
      unconfirmed.set(wire.peer);
      owesNews |= !ended && wire.hasNews() && !tell(wire);
    } finally {
      lock.unlock();
    }
  }

  private boolean tell(ChannelWire wire) {
    long acknowledged = wire.acknowledged;
    boolean told =
        channel.trySend(
            wire.peer, wire.isSource ? FROM_SOURCE : FROM_DESTINATION, acknowledged, wire.state);
    if (told) {
      wire.toldAcknowledged = acknowledged;
      wire.toldState = wire.state;
    }
    return told;
  }

  /** Takes what has come, up to the first whole message from afar. Returns whether anything had. */
  boolean receive() {
    try {
      lock.lock();
      try {
        return !ended && inUse && work();
      } finally {
        lock.unlock();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  @Override
  public long advance(long now) {
    if (!lock.tryLock()) {
      return POLL_NANOS;
    }
    try {
      return receive() ? 0 : POLL_NANOS;
    } finally {
      lock.unlock();
    }
  }

  private boolean work() {
    boolean any = false;
    boolean whole = false;
    for (int peer; !whole && (peer = channel.next()) != Channel.NOBODY; any = true) {
      whole = take(peer, channel.peek(peer)) && peer != group.rank();
      channel.release(peer);
    }
    if (owesNews) {
      owesNews = false;
      for (int i = 0; i < wires.size(); i++) { // An iterator would be allocated.
        ChannelWire wire = wires.get(i);
        owesNews |= wire.hasNews() && !tell(wire);
      }
    }
    while (!pinged.isEmpty() && channel.trySend(pinged.element(), PONG, 0, 0)) {
      pinged.remove();
    }
    if (!any) {
      channel.flush();
    }
    return any;
  }

  /** Returns whether that was the end of a message. */
  private boolean take(int peer, long frame) {
    int word = Frame.word(frame);
    if (word == PING) {
      pinged.add(peer);
    } else if (word == PONG) {
      pings--;
    } else if (!slotsAreGone) {
      ChannelWire wire =
          Invariant.present((word == FROM_DESTINATION ? sources : destinations)[peer]);
      if (word < 0) {
        if (wire.isSource) {
          wire.acknowledged = ALL.get(JAVA_LONG_UNALIGNED, frame);
        }
        wire.peerState = ALL.get(JAVA_LONG_UNALIGNED, frame + Long.BYTES);
      } else {
        wire.arrive(frame, word >> 1, Frame.bytes(frame), (word & 1) != 0);
        owesNews |= wire.hasNews();
      }
    }
    return word >= 0 && (word & 1) != 0;
  }

  /** Waits until every message and acknowledgement is at its target. */
  private void complete() {
    group.awaitPeer(
        this::tryComplete,
        () -> "rank " + group.rank() + " is still waiting for a ring's messages to arrive");
  }

  private boolean tryComplete() {
    lock.lock();
    try {
      if (slotsAreGone || group.breakage().isBroken()) {
        return true;
      }
      for (int peer = unconfirmed.nextSetBit(0);
          peer >= 0;
          peer = unconfirmed.nextSetBit(peer + 1)) {
        ChannelWire wire = destinations[peer];
        if ((wire == null || wire.toldAcknowledged == wire.acknowledged || tell(wire))
            && channel.trySend(peer, PING, 0, 0)) {
          unconfirmed.clear(peer);
          pings++;
        }
      }
      return unconfirmed.isEmpty() && pings == 0;
    } finally {
      lock.unlock();
    }
  }

  /** Before the window closes. Later messages are thrown away. */
  void stop() {
    lock.lock();
    try {
      slotsAreGone = true;
    } finally {
      lock.unlock();
    }
    runtime.beforeCollectives(complete, false);
  }

  /** Within a collective. */
  boolean settle() {
    long[] count;
    lock.lock();
    try {
      while (work()) {} // Also if there was no heap to add this as a task.
      count = Termination.count(channel, owesNews || !pinged.isEmpty() || !channel.flush());
    } finally {
      lock.unlock();
    }
    return termination.isReached(group.agreement().sum(count));
  }

  void end(boolean settled) {
    lock.lock();
    try {
      ended = true;
    } finally {
      lock.unlock();
    }
    runtime.progress().remove(this);
    if (settled) {
      group.closeChannel(channel);
    }
  }
}
