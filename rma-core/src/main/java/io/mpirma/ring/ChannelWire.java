package io.mpirma.ring;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * One end of a safe lane over a network. A message travels as frames, and {@link NetworkLanes} puts
 * it into its slot. Fields without a comment are guarded by that object's lock.
 */
final class ChannelWire implements Wire {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  final int peer;
  final boolean isSource;

  /** As the other end has told. */
  volatile long peerState = OPEN;

  /** At the source as the destination has told; there, what the program has. */
  volatile long acknowledged;

  long state = OPEN;
  long toldState = OPEN;
  long toldAcknowledged;

  private final NetworkLanes lanes;
  private final LaneLayout layout;
  private final MemorySegment own;
  private long arrived;

  ChannelWire(NetworkLanes lanes, LaneLayout layout, boolean isSource, MemorySegment own) {
    this.lanes = lanes;
    this.layout = layout;
    this.isSource = isSource;
    this.own = own;
    this.peer = isSource ? layout.lane().destination() : layout.lane().source();
  }

  /** Its slot is free, since the source has had an acknowledgement for it. */
  void arrive(long piece, int offset, int bytes, boolean last) {
    long slot = layout.slot(arrived + 1);
    MemorySegment.copy(ALL, piece, own, slot + LaneLayout.PAYLOAD + offset, bytes);
    if (last) {
      own.set(JAVA_INT_UNALIGNED, slot + LaneLayout.LENGTH, offset + bytes);
      LONGS.setRelease(own, slot + LaneLayout.STAMP, ++arrived); // Release: after the payload.
    }
  }

  /** An acknowledgement is a message, so it waits until it is worth one or the source needs it. */
  boolean hasNews() {
    long untold = isSource ? 0 : acknowledged - toldAcknowledged;
    int depth = layout.lane().depth();
    return state != toldState
        || (untold > 0 && (2 * untold >= depth || arrived - toldAcknowledged == depth));
  }

  @Override
  public void write(long slot, long sequence, Object payload, int offset, int length) {
    lanes.send(peer, payload, offset, length);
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
    lanes.update(this, 0, closed);
  }

  @Override
  public long stamp(long slot) {
    return (long)
        LONGS.getAcquire(own, slot + LaneLayout.STAMP); // Pairs with the release in arrive.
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
    lanes.update(this, sequence, OPEN);
  }

  @Override
  public void announceDestination(long closed) {
    lanes.update(this, 0, closed);
  }

  @Override
  public long sourceState() {
    return peerState;
  }
}
