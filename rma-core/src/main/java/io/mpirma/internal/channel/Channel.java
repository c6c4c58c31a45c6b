package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.base.Settings;
import io.mpirma.internal.ffi.Mappings;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Ordered, flow-controlled streams of {@link Frame}s between any two ranks of a group. Each user,
 * such as an engine or a message layer, has one of its own, and so holds up no other. One thread at
 * a time may use it, and no call waits.
 *
 * <p>A stream starts on the {@link Transport}. Within a host, a sender that keeps using it makes a
 * {@link FrameRing} in shared memory and offers it. Once the receiver has mapped it, the sender
 * says so in its last frame on the transport. So opening a channel costs nothing, and a rank has
 * memory only for the peers that it talks to.
 */
public final class Channel {
  public static final int NOBODY = Transport.NOBODY;

  // A rank's rings share a budget, within these sizes.
  private static final int BUDGET_BYTES = 4 << 20;
  private static final int SMALLEST_RING = 64 * 1024;
  private static final int LARGEST_RING = 512 * 1024;

  /** Making a ring costs more than it can save a pair that sends less. */
  private static final int FRAMES_BEFORE_RING = 16;

  private static final int BYTES_BEFORE_RING = 32 * 1024;

  // A call into MPI delays a wait on memory, so it is made seldom until the wait is long.
  private static final int POLLS_FOR_EACH_CALL = 256;
  private static final int LONG_WAIT_POLLS = 4096;

  private final Transport transport;
  private final Topology topology;
  private final int rank;
  private final int ringBytes;
  private final @Nullable FrameRing[] writers;
  private final @Nullable FrameRing[] readers;

  // Rings that have been offered, and are not in use. A receiver may never be able to map one.
  private final @Nullable FrameRing[] offeredWriters;
  private final @Nullable FrameRing[] offeredReaders;

  /** For each peer, counting up to {@link #FRAMES_BEFORE_RING}; -1 once it can have no ring. */
  private final byte[] uses;

  /** The peers that have a reader, and the last that had a frame. */
  private int[] sources = {};

  private int turn;
  private int idlePolls;
  private long ownMemory;
  private long sent;
  private long received;

  public Channel(Transport transport, Topology topology, int rank) {
    this.transport = transport;
    this.topology = topology;
    this.rank = rank;
    this.ringBytes =
        Math.clamp(
            Integer.highestOneBit(BUDGET_BYTES / topology.ranksBeside(rank).length),
            SMALLEST_RING,
            LARGEST_RING);
    this.writers = new @Nullable FrameRing[topology.size()];
    this.readers = new @Nullable FrameRing[topology.size()];
    this.offeredWriters = new @Nullable FrameRing[topology.size()];
    this.offeredReaders = new @Nullable FrameRing[topology.size()];
    this.uses = new byte[topology.size()];
  }

  /** Whether frames to that rank are, or soon will be, in memory. */
  public boolean isNear(int peer) {
    return writers[peer] != null
        || peer == rank
        || (mayShare(peer) && uses[peer] >= 0 && Settings.direct());
  }

  private boolean mayShare(int peer) {
    return topology.sharesFiles() && topology.shareHost(rank, peer);
  }

  /** The most bytes that the next frame may have. */
  public int largestFrame(int peer) {
    return peer == rank || (mayShare(peer) && uses[peer] >= 0)
        ? FrameRing.largestFrame(ringBytes)
        : Transport.LARGEST_FRAME;
  }

  /** The most bytes that any frame may have, in either direction. */
  public int safeFrame(int peer) {
    return peer == rank || mayShare(peer)
        ? FrameRing.largestFrame(ringBytes)
        : Transport.LARGEST_FRAME;
  }

  /** Where to write the next frame for {@code peer}; 0 if there is no credit yet. */
  public long reserve(int peer, int bytes) {
    FrameRing ring = writers[peer];
    if (ring == null && wantsRing(peer, bytes)) {
      ring = moveToRing(peer);
    }
    return ring == null ? transport.reserve(peer, bytes) : polled(ring.reserve(bytes));
  }

  private boolean wantsRing(int peer, int bytes) {
    return peer == rank
        || (mayShare(peer)
            && uses[peer] >= 0
            && (uses[peer] == FRAMES_BEFORE_RING
                || offeredWriters[peer] != null
                || bytes >= BYTES_BEFORE_RING));
  }

  /** Returns null if the pair stays on the transport, for now or for good. */
  private @Nullable FrameRing moveToRing(int peer) {
    FrameRing offered = offeredWriters[peer];
    if (peer == rank) {
      ownMemory = Memory.allocate(memoryBytes());
      writers[peer] = FrameRing.writer(ownMemory, ringBytes);
      listenTo(peer, FrameRing.reader(ownMemory, ringBytes));
    } else if (offered == null) {
      offerRing(peer);
    } else if (offered.hasReader() && transport.reserve(peer, 0) != 0) {
      transport.send(peer, Frame.SWITCH, 0);
      sent++;
      writers[peer] = offered;
      offeredWriters[peer] = null;
    }
    return writers[peer];
  }

  private void offerRing(int peer) {
    long offer = transport.reserve(peer, SharedBlock.WORDS * Long.BYTES);
    if (offer == 0) {
      return;
    }
    SharedBlock block = Settings.direct() ? SharedBlock.allocate(memoryBytes()) : SharedBlock.NONE;
    long memory = block.map(memoryBytes());
    if (memory == 0) {
      uses[peer] = -1;
      return;
    }
    offeredWriters[peer] = FrameRing.writer(memory, ringBytes);
    MemorySegment.copy(block.words(), 0, ALL, JAVA_LONG_UNALIGNED, offer, SharedBlock.WORDS);
    transport.send(peer, Frame.OFFER, SharedBlock.WORDS * Long.BYTES);
    sent++;
  }

  private void listenTo(int peer, FrameRing ring) {
    readers[peer] = ring;
    sources = Arrays.copyOf(sources, sources.length + 1);
    sources[sources.length - 1] = peer;
  }

  private long memoryBytes() {
    return FrameRing.CONTROL_BYTES + (long) ringBytes;
  }

  /** Sends what was last reserved, or the start of it. */
  public void send(int peer, int word, int bytes) {
    FrameRing ring = writers[peer];
    if (ring != null) {
      ring.send(word, bytes);
    } else {
      transport.send(peer, word, bytes);
      if (uses[peer] >= 0 && uses[peer] < FRAMES_BEFORE_RING) {
        uses[peer]++;
      }
    }
    sent++;
  }

  /** Sends a frame of a few words, if there is credit. */
  public boolean trySend(int peer, int word, long first, long second) {
    long frame = reserve(peer, 2 * Long.BYTES);
    if (frame != 0) {
      ALL.set(JAVA_LONG_UNALIGNED, frame, first);
      ALL.set(JAVA_LONG_UNALIGNED, frame + Long.BYTES, second);
      send(peer, word, 2 * Long.BYTES);
    }
    return frame != 0;
  }

  /** The next frame from {@code peer}, until it is released; 0 if none has come. */
  public long peek(int peer) {
    FrameRing ring = readers[peer];
    return ring != null ? polled(ring.peek()) : peekTransport(peer);
  }

  private long peekTransport(int peer) {
    long frame = transport.peek(peer);
    if (frame == 0 || Frame.word(frame) >= Frame.LEAST_WORD) {
      return frame;
    } else if (Frame.word(frame) == Frame.SWITCH) {
      listenTo(peer, Invariant.present(offeredReaders[peer]));
      offeredReaders[peer] = null;
    } else {
      long[] words = ALL.asSlice(frame, Frame.bytes(frame)).toArray(JAVA_LONG_UNALIGNED);
      long memory = SharedBlock.of(words, 0).map(memoryBytes());
      offeredReaders[peer] = memory == 0 ? null : FrameRing.reader(memory, ringBytes);
    }
    transport.release(peer);
    received++;
    return peek(peer);
  }

  /** A peer that has a frame, taking each in turn; or {@link #NOBODY}. */
  public int next() {
    int[] near = sources;
    boolean far = near.length - (readers[rank] == null ? 0 : 1) < readers.length - 1;
    for (int i = 0, places = near.length + (far ? 1 : 0); i < places; i++) {
      turn = turn + 1 >= places ? 0 : turn + 1;
      if (turn == near.length) {
        int peer = transport.next();
        if (peer != NOBODY && peek(peer) != 0) {
          return peer;
        }
      } else if (Invariant.present(readers[near[turn]]).peek() != 0) {
        idlePolls = 0;
        return near[turn];
      }
    }
    if (!far) {
      idle();
    }
    return NOBODY;
  }

  /** The frame that {@link #peek} gave has been read. */
  public void release(int peer) {
    FrameRing ring = readers[peer];
    if (ring != null) {
      ring.release();
    } else {
      transport.release(peer);
    }
    received++;
  }

  private long polled(long frame) {
    if (frame == 0) {
      idle();
    } else {
      idlePolls = 0;
    }
    return frame;
  }

  /** A rank that waits on memory must still let MPI work, for the sake of others. */
  public void idle() {
    if (idlePolls >= LONG_WAIT_POLLS || ++idlePolls % POLLS_FOR_EACH_CALL == 0) {
      transport.serve();
    }
  }

  /** For the blocks that it moves in place, and to let MPI work. */
  public Transport transport() {
    return transport;
  }

  /** As {@link Transport#flush}. */
  public boolean flush() {
    return transport.flush();
  }

  public long sent() {
    return sent;
  }

  public long received() {
    return received;
  }

  /** The bytes of this rank's rings. */
  public long mappedBytes() {
    return Stream.of(writers, readers, offeredWriters, offeredReaders)
            .flatMap(Stream::of)
            .filter(Objects::nonNull)
            .count()
        * memoryBytes();
  }

  /** Once this rank has received its last frame. A ring's reader is its last user. */
  public void free() {
    transport.free();
    Memory.free(ownMemory);
    for (int peer = 0; peer < readers.length; peer++) {
      FrameRing writer = writers[peer] != null ? writers[peer] : offeredWriters[peer];
      FrameRing reader = readers[peer] != null ? readers[peer] : offeredReaders[peer];
      if (peer != rank && writer != null) {
        Mappings.unmap(writer.control, memoryBytes(), false);
      }
      if (peer != rank && reader != null) {
        Mappings.unmap(reader.control, memoryBytes(), true);
      }
    }
  }
}
