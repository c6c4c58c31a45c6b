package io.mpirma.ring;

import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.MpiRuntime;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Piece;
import io.mpirma.internal.progress.BrokenProtocol;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A safe ring's lanes that cannot use shared memory, as a handler on the message layer. */
final class NetworkLanes {
  // The kinds of message: a payload, or an end's acknowledged sequence and state.
  static final int PAYLOAD = 0;
  static final int FROM_SOURCE = 1;
  static final int FROM_DESTINATION = 2;

  private enum Slots {
    NOT_READY,
    OPEN,
    GONE
  }

  final Endpoint endpoint;
  private final MpiRuntime runtime;
  private final @Nullable MessageWire[] sources;
  private final @Nullable MessageWire[] destinations;
  private final List<MessageWire> wires = new ArrayList<>();
  private final Runnable complete;

  // Guarded by the endpoint's lock.
  private Slots slots = Slots.NOT_READY;
  boolean hasUntoldAcks;

  /** Within a collective. */
  @SuppressWarnings("methodref.receiver.bound") // Neither is called before the start.
  NetworkLanes(Group group, String name) {
    this.runtime = group.runtime();
    this.sources = new @Nullable MessageWire[group.size()];
    this.destinations = new @Nullable MessageWire[group.size()];
    this.complete = this::complete;
    this.endpoint = group.messages().open(name, this::handle, false);
  }

  /** Before {@link #start}. */
  Wire open(LaneLayout layout, boolean isSource, MemorySegment own) {
    MessageWire wire = new MessageWire(this, layout, isSource, own);
    (isSource ? sources : destinations)[wire.peer] = wire;
    wires.add(wire);
    return wire;
  }

  void start() {
    become(Slots.OPEN);
    if (!wires.isEmpty()) {
      endpoint.listen(true);
      runtime.progress().wake(true);
      runtime.beforeCollectives(complete, true);
    }
  }

  private void become(Slots state) {
    endpoint.lock();
    slots = state;
    endpoint.unlock();
  }

  /** Takes what has come, up to the first whole message. Returns whether anything had. */
  boolean receive() {
    try {
      return endpoint.poll();
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private boolean handle(Piece piece) {
    if (slots == Slots.OPEN) {
      Invariant.present((piece.kind == FROM_DESTINATION ? sources : destinations)[piece.peer])
          .take(piece);
    }
    return slots != Slots.NOT_READY;
  }

  /** Waits until every message and acknowledgement so far is at its target. */
  private void complete() {
    endpoint.lock();
    try {
      if (hasUntoldAcks && slots == Slots.OPEN) {
        hasUntoldAcks = false;
        wires.forEach(wire -> wire.tell(true));
      }
    } finally {
      endpoint.unlock();
    }
    endpoint.confirm();
  }

  /** Before the window closes. Later messages are thrown away. */
  void stop() {
    runtime.beforeCollectives(complete, false);
    if (!BrokenProtocol.exists()) {
      become(Slots.GONE);
    }
  }
}
