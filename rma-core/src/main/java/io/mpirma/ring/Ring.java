package io.mpirma.ring;

import io.mpirma.Communicator;
import io.mpirma.RankFailedException;
import io.mpirma.RmaException;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.Waiter;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * Messages through fixed slots in the receiver's memory, on directed {@link Lane}s. A <em>safe</em>
 * ring loses nothing: a sender waits until the slot that it needs is acknowledged. A <em>raw</em>
 * ring never waits: unread slots are overwritten. Neither ever delivers a damaged message.
 *
 * <p>Only construction and {@link #close} are collective. Any number of threads may send, poll and
 * acknowledge. Before anything is sent, a send throws {@link io.mpirma.RankException} for a rank
 * outside the communicator, {@link IllegalArgumentException} for a missing lane or a payload above
 * its capacity, and {@link IllegalStateException} once the ring is closed.
 */
@InheritableMustCall("close")
public final class Ring implements AutoCloseable {
  /** Receives messages without allocation. */
  @FunctionalInterface
  public interface Handler {
    /**
     * Handles one message. It may send and acknowledge.
     *
     * @param origin the rank that sent it
     * @param sequence its number on its lane
     * @param data starts with a copy of the payload; the ring reuses it after this call
     * @param length the payload's length
     */
    void onMessage(int origin, long sequence, byte[] data, int length);
  }

  /** This rank's counts since the ring was made, as of one call to {@link Ring#stats}. */
  public static final class Stats {
    private final long lost;
    private final long corrupt;
    private final long maxLag;
    private final long waits;
    private final long waitNanos;

    private Stats(List<Inbox> in, List<Outbox> out) {
      lost = in.stream().mapToLong(lane -> lane.lost.get()).sum();
      corrupt = in.stream().mapToLong(lane -> lane.corrupt.get()).sum();
      maxLag = in.stream().mapToLong(lane -> lane.maxLag.get()).max().orElse(0);
      waits = out.stream().mapToLong(lane -> lane.waits.get()).sum();
      waitNanos = out.stream().mapToLong(lane -> lane.waitNanos.get()).sum();
    }

    /** {@return the messages that were overwritten before a poll reached them} */
    public long lost() {
      return lost;
    }

    /** {@return the reads that were rejected, because their slot was torn or changed under them} */
    public long corrupt() {
      return corrupt;
    }

    /** {@return the furthest that one poll advanced one lane, lost messages included} */
    public long maxLag() {
      return maxLag;
    }

    /** {@return the sends that blocked} */
    public long waits() {
      return waits;
    }

    /** {@return the time for which they blocked, in all} */
    public long waitNanos() {
      return waitNanos;
    }

    @Override
    public String toString() {
      return "Stats[lost=%s, corrupt=%s, maxLag=%s, waits=%s, waitNanos=%s]"
          .formatted(lost, corrupt, maxLag, waits, waitNanos);
    }
  }

  private static final long FOR_EVER = Waiter.FOR_EVER;

  private final LocalLanes lanes;
  private final boolean safe;

  /** The lane that {@link #take} looks at first. Any value will do, so threads may race on it. */
  private int nextLane;

  private Ring(Communicator comm, List<Lane> lanes, boolean safe) {
    List<Lane> copy = List.copyOf(lanes);
    Group group = Internals.membership(comm).openGroup(Collective.OPEN_RING);
    this.lanes = group.collectively(Collective.OPEN_RING, () -> new LocalLanes(group, copy, safe));
    this.safe = safe;
  }

  /**
   * Collective. Makes a ring that loses nothing.
   *
   * @param comm the ranks
   * @param lanes all lanes of all ranks, in any order; a rank holds memory only for its own
   * @return the ring
   * @throws io.mpirma.AllocationException on every rank, if lanes or modes differ between ranks, a
   *     lane is repeated or has a bad value, the memory model is separate, or no window can be made
   */
  public static Ring safe(Communicator comm, List<Lane> lanes) {
    return new Ring(comm, lanes, true);
  }

  /**
   * Collective. As {@link #safe}, but makes a ring whose senders never wait.
   *
   * @param comm the ranks
   * @param lanes all lanes of all ranks, in any order
   * @return the ring
   */
  public static Ring raw(Communicator comm, List<Lane> lanes) {
    return new Ring(comm, lanes, false);
  }

  /**
   * Sends a message, which may be empty. It is at the destination on return; on a safe lane over a
   * network, by the end of this rank's next collective. On a safe ring this waits while every slot
   * of the lane is unacknowledged.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @return its sequence on the lane, from 1
   * @throws io.mpirma.RmaException caused by {@link InterruptedException}, if the thread is
   *     interrupted while it waits; the interrupt stays set, and nothing is sent
   * @throws IllegalStateException if either rank closes the ring while this waits
   */
  public long send(int destination, byte[] payload) {
    return send(destination, payload, 0, payload.length);
  }

  /**
   * As {@link #send(int, byte[])}, from part of an array.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @param offset the first byte to send
   * @param length the number of bytes
   * @return its sequence
   */
  public long send(int destination, byte[] payload, int offset, int length) {
    return outbox(destination, payload, offset, length).send(payload, offset, length, FOR_EVER);
  }

  /**
   * As {@link #send(int, byte[])}, from a segment.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @return its sequence
   */
  public long send(int destination, MemorySegment payload) {
    return outbox(destination, payload).send(payload, 0, (int) payload.byteSize(), FOR_EVER);
  }

  /**
   * As {@link #send(int, byte[])}, with a limit on the wait.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @param timeout the longest wait
   * @return its sequence
   * @throws io.mpirma.RmaException caused by {@link java.util.concurrent.TimeoutException}, if no
   *     slot is free in time; nothing is sent
   */
  public long send(int destination, byte[] payload, Duration timeout) {
    return send(destination, payload, 0, payload.length, timeout);
  }

  /**
   * As {@link #send(int, byte[], Duration)}, from part of an array.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @param offset the first byte to send
   * @param length the number of bytes
   * @param timeout the longest wait
   * @return its sequence
   */
  public long send(int destination, byte[] payload, int offset, int length, Duration timeout) {
    return outbox(destination, payload, offset, length)
        .send(payload, offset, length, nanos(timeout));
  }

  /**
   * As {@link #send(int, byte[], Duration)}, from a segment.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @param timeout the longest wait
   * @return its sequence
   */
  public long send(int destination, MemorySegment payload, Duration timeout) {
    return outbox(destination, payload).send(payload, 0, (int) payload.byteSize(), nanos(timeout));
  }

  /**
   * As {@link #send(int, byte[])}, but only if a slot is free now. On a full lane whose destination
   * has closed the ring it throws {@link IllegalStateException}, since no slot ever will be.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @return its sequence, or 0 if nothing was sent
   */
  public long trySend(int destination, byte[] payload) {
    return trySend(destination, payload, 0, payload.length);
  }

  /**
   * As {@link #trySend(int, byte[])}, from part of an array.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @param offset the first byte to send
   * @param length the number of bytes
   * @return its sequence, or 0 if nothing was sent
   */
  public long trySend(int destination, byte[] payload, int offset, int length) {
    return outbox(destination, payload, offset, length).trySend(payload, offset, length);
  }

  /**
   * As {@link #trySend(int, byte[])}, from a segment.
   *
   * @param destination the receiving rank
   * @param payload the bytes
   * @return its sequence, or 0 if nothing was sent
   */
  public long trySend(int destination, MemorySegment payload) {
    return outbox(destination, payload).trySend(payload, 0, (int) payload.byteSize());
  }

  /**
   * Takes what has arrived, by origin and then in sequence, reading local memory only; if that is
   * nothing, it serves the network. It never waits, and skips a lane that another poll is draining.
   * It takes at most a lane's depth from it, and leaves what the heap cannot hold for the next
   * poll.
   *
   * @return the messages; often none
   */
  public List<Message> poll() {
    List<Message> messages = new ArrayList<>();
    try {
      drain((origin, sequence, data, _) -> messages.add(new Message(origin, sequence, data)), true);
    } catch (OutOfMemoryError e) {
      // Those in the list count as delivered, and would be lost with it.
      if (messages.isEmpty()) {
        throw e;
      }
    }
    return messages;
  }

  /**
   * As {@link #poll()}, with no allocation, except that a lane's buffer grows for a message that is
   * the first of its size above 1 MiB. If the handler throws, its message counts as delivered and
   * later ones stay for the next poll.
   *
   * @param handler is given each message, on this thread
   * @return the number of messages
   */
  public int poll(Handler handler) {
    return drain(Objects.requireNonNull(handler), false);
  }

  /**
   * Waits for the next message, from each lane in turn, and acknowledges it.
   *
   * @return the message; empty once every sender has closed the ring, or is closing MPI, and all
   *     that they sent has been taken
   * @throws io.mpirma.RmaException caused by {@link InterruptedException}, if the thread is
   *     interrupted while it waits; the interrupt stays set
   * @throws io.mpirma.RankFailedException in place of that end, if an exception closed a sender's
   *     ring
   * @throws IllegalStateException if this rank closes the ring
   */
  public Optional<Message> take() {
    return take(FOR_EVER);
  }

  /**
   * As {@link #take()}, with a limit on the wait.
   *
   * @param timeout the longest wait
   * @return the message, or empty at the end
   * @throws io.mpirma.RmaException caused by {@link TimeoutException}, if neither comes in time
   */
  public Optional<Message> take(Duration timeout) {
    return take(nanos(timeout));
  }

  private Optional<Message> take(long limitNanos) {
    List<Message> taken = new ArrayList<>(1);
    Handler keep = (origin, sequence, data, _) -> taken.add(new Message(origin, sequence, data));
    Group group = lanes.storage.group();
    Awaited wait = new Awaited(group.rank(), () -> "in Ring.take()");
    if (!group.runtime().waiter().await(() -> tryTake(keep), limitNanos, wait)) {
      throw new RmaException(wait.describe() + ", and the timeout passed", new TimeoutException());
    }
    if (taken.isEmpty()) {
      return Optional.empty();
    }
    Message message = taken.getFirst();
    try {
      ack(message.origin(), message.sequence());
    } catch (IllegalStateException | RankFailedException _) {
      // Closed since, or a rank has failed. The message is no less the caller's.
    }
    return Optional.of(message);
  }

  /** Returns whether there was a message, or none will come. */
  private boolean tryTake(Handler keep) {
    checkOpen("take");
    Inbox[] inboxes = lanes.inboxes;
    int first = nextLane;
    boolean exhausted = true;
    for (int i = 0; i < inboxes.length; i++) {
      int lane = (first + i) % inboxes.length;
      if (inboxes[lane].drain(keep, true, 1) > 0) {
        nextLane = lane + 1;
        return true;
      }
      exhausted = exhausted && inboxes[lane].isExhausted();
    }
    if (!exhausted && Thread.currentThread().isInterrupted()) {
      throw new RmaException("Ring.take() was interrupted", new InterruptedException());
    }
    if (exhausted) {
      for (Inbox inbox : inboxes) {
        inbox.requireFinished(lanes.storage.group());
      }
    }
    return exhausted;
  }

  /**
   * Frees the slots of all messages up to a sequence. Repeating it does nothing; on a raw ring it
   * never does anything.
   *
   * @param origin the rank that sent them
   * @param sequence the last one that is done with
   * @throws IllegalArgumentException if no poll has delivered that sequence
   */
  public void ack(int origin, long sequence) {
    checkOpen("ack");
    if (safe) {
      lanes.from("ack", origin).acknowledge(sequence);
    }
  }

  /**
   * Says that this rank means to leave messages unread, so that {@link #close} drops those without
   * an exception, also ones that are sent later. It is not collective and frees no slot, and this
   * rank may still read. A raw ring does not need it.
   */
  public void discard() {
    checkOpen("discard");
    lanes.unread.allow();
  }

  /** {@return whether this ring is safe, and not raw} */
  public boolean isSafe() {
    return safe;
  }

  /**
   * {@return the number of slots of the lane from this rank}
   *
   * @param destination the lane's other end
   */
  public int depth(int destination) {
    return lanes.to("depth", destination).lane.depth();
  }

  /**
   * {@return the largest payload of the lane from this rank}
   *
   * @param destination the lane's other end
   */
  public int capacity(int destination) {
    return lanes.to("capacity", destination).lane.capacity();
  }

  /** {@return this rank's counts} It also works after close. */
  public Stats stats() {
    return new Stats(Arrays.asList(lanes.inboxes), lanes.outboxes);
  }

  /**
   * Collective. Fails the sends that wait on this rank or for it, and frees the slots. A second
   * call does nothing.
   *
   * @throws IllegalStateException on every rank, after closing, if a rank of a safe ring has left
   *     messages unread and has not called {@link #discard}
   * @throws io.mpirma.RankFailedException in its place, if an exception closed that rank's ring
   * @throws io.mpirma.CollectiveMismatchException on every rank, if one is in another collective
   */
  @Override
  public void close() {
    lanes.resource.close();
  }

  /** {@return the mode and the access path, in no fixed format} */
  @Override
  public String toString() {
    return "Ring[" + (safe ? "safe" : "raw") + ", " + lanes.storage.path() + "]";
  }

  private int drain(Handler handler, boolean fresh) {
    checkOpen("poll");
    int delivered = drainSlots(handler, fresh);
    if (delivered > 0) {
      return delivered;
    } else if (lanes.network != null && lanes.network.receive()) {
      return drainSlots(handler, fresh);
    }
    lanes.storage.serve();
    return 0;
  }

  private int drainSlots(Handler handler, boolean fresh) {
    int delivered = 0;
    for (Inbox inbox : lanes.inboxes) {
      int taken = inbox.drain(handler, fresh, Integer.MAX_VALUE);
      delivered += taken;
      if (taken > 0 && lanes.resource.isClosed()) {
        break;
      }
    }

    return delivered;
  }

  private Outbox outbox(int destination, byte[] payload, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, payload.length);
    return outbox(destination, length);
  }

  private Outbox outbox(int destination, MemorySegment payload) {
    Loan.check("send", payload, false);
    return outbox(destination, payload.byteSize());
  }

  private Outbox outbox(int destination, long length) {
    checkOpen("send");
    Outbox outbox = lanes.to("send", destination);
    if (length > outbox.lane.capacity()) {
      throw new IllegalArgumentException(
          "send of %s bytes exceeds the capacity %s of the lane to rank %s"
              .formatted(length, outbox.lane.capacity(), destination));
    }
    return outbox;
  }

  private void checkOpen(String call) {
    lanes.resource.checkOpen(call, "ring");
  }

  private static long nanos(Duration timeout) {
    return TimeUnit.NANOSECONDS.convert(timeout);
  }
}
