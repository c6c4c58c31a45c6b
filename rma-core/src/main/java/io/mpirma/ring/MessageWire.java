package io.mpirma.ring;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * One end of a safe lane over a network. The destination's handler puts each message into its slot.
 * Fields without a comment are guarded by the endpoint's lock.
 */
final class MessageWire implements Wire {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();
  private static final int NEWS_BYTES = 2 * Long.BYTES;

  final int peer;
  private final boolean isSource;
  private final NetworkLanes lanes;
  private final LaneLayout layout;
  private final MemorySegment own;
  private final Payload payload;
  private final News news;

  /** As the other end has told. */
  private volatile long peerState = OPEN;

  /** At the source as the destination has told; there, what the program has. */
  private volatile long acknowledged;

  private long state = OPEN;
  private long toldState = OPEN;
  private long toldAcknowledged;
  private long arrived;

  /** Guarded by the lane's lock. */
  private static final class Payload extends OutgoingMessage {
    Object data = MemorySegment.NULL;
    int start;

    Payload(int peer) {
      super(peer, NetworkLanes.PAYLOAD, Flow.ONE_WAY);
    }

    @Override
    protected void read(long offset, long to, long length) {
      Wire.copy(data, start + (int) offset, ALL, to, (int) length);
    }
  }

  /** It says what holds at the moment that it goes. */
  private final class News extends OutgoingMessage {
    News(int peer, int kind) {
      super(peer, kind, Flow.ONE_WAY);
    }

    @Override
    protected void read(long offset, long to, long length) {
      toldAcknowledged = acknowledged;
      toldState = state;
      ALL.set(JAVA_LONG_UNALIGNED, to, toldAcknowledged);
      ALL.set(JAVA_LONG_UNALIGNED, to + Long.BYTES, toldState);
    }
  }

  MessageWire(NetworkLanes lanes, LaneLayout layout, boolean isSource, MemorySegment own) {
    this.lanes = lanes;
    this.layout = layout;
    this.isSource = isSource;
    this.own = own;
    this.peer = isSource ? layout.lane().destination() : layout.lane().source();
    this.payload = new Payload(peer);
    this.news = new News(peer, isSource ? NetworkLanes.FROM_SOURCE : NetworkLanes.FROM_DESTINATION);
  }

  /** A payload's slot is free, since the source has had an acknowledgement for it. */
  void take(Piece piece) {
    if (piece.kind != NetworkLanes.PAYLOAD) {
      if (isSource) {
        acknowledged = ALL.get(JAVA_LONG_UNALIGNED, piece.in);
      }
      peerState = ALL.get(JAVA_LONG_UNALIGNED, piece.in + Long.BYTES);
      return;
    }
    long slot = layout.slot(arrived + 1);
    MemorySegment.copy(ALL, piece.in, own, slot + LaneLayout.PAYLOAD + piece.offset, piece.bytes);
    if (piece.isLast()) {
      own.set(JAVA_INT_UNALIGNED, slot + LaneLayout.LENGTH, (int) piece.total);
      LONGS.setRelease(own, slot + LaneLayout.STAMP, ++arrived); // Release: after the payload.
      tell(false);
    }
  }

  /**
   * Sends what the other end does not know. An acknowledgement is a message, so unless it is wanted
   * {@code now} it waits until it is worth one or the source needs it.
   */
  void tell(boolean now) {
    long untold = isSource ? 0 : acknowledged - toldAcknowledged;
    int depth = layout.lane().depth();
    if (state != toldState
        || (untold > 0 && (now || 2 * untold >= depth || arrived - toldAcknowledged == depth))) {
      lanes.endpoint.post(news.begin(NEWS_BYTES));
    } else if (untold > 0) {
      lanes.hasUntoldAcks = true;
    }
  }

  private void update(long sequence, long closed) {
    lanes.endpoint.lock();
    try {
      acknowledged = Math.max(acknowledged, sequence);
      state = Math.max(state, closed);
      tell(false);
    } finally {
      lanes.endpoint.unlock();
    }
  }

  @Override
  public void write(long slot, long sequence, Object data, int offset, int length) {
    payload.data = data;
    payload.start = offset;
    lanes.endpoint.send(payload.begin(length));
    payload.data = MemorySegment.NULL;
  }

  @Override
  public long acknowledged() {
    lanes.receive();
    return acknowledged;
  }

  @Override
  public long destinationState() {
    return peerState;
  }

  @Override
  public void announceSource(long closed) {
    update(0, closed);
  }

  @Override
  public long stamp(long slot) {
    return (long) LONGS.getAcquire(own, slot + LaneLayout.STAMP); // Pairs with the release in take.
  }

  @Override
  public int length(long slot) {
    return own.get(JAVA_INT_UNALIGNED, slot + LaneLayout.LENGTH);
  }

  @Override
  public void read(long slot, byte[] into, int from, int to) {
    MemorySegment.copy(own, JAVA_BYTE, slot + LaneLayout.PAYLOAD + from, into, from, to - from);
  }

  @Override
  public boolean isIntact(long slot, long sequence, byte[] copy, int length) {
    return true;
  }

  @Override
  public void acknowledge(long sequence) {
    update(sequence, OPEN);
  }

  @Override
  public void announceDestination(long closed) {
    update(0, closed);
  }

  @Override
  public long sourceState() {
    return peerState;
  }
}
