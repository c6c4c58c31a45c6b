package io.mpirma.ring;

import io.mpirma.AllocationException;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.window.Allocation;
import io.mpirma.internal.window.Bounds;
import io.mpirma.internal.window.Storage;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/** This rank's ends of a ring's lanes, and the window under them. */
final class LocalLanes {
  final Resource resource;
  final Storage storage;
  final UnreadMessages unread;

  /** By origin. */
  final Inbox[] inboxes;

  final List<Outbox> outboxes = new ArrayList<>();

  /** Null if no lane can need it. */
  final @Nullable NetworkLanes network;

  private final int rank;
  private final @Nullable Inbox[] from;
  private final @Nullable Outbox[] to;

  /** Within a collective. */
  LocalLanes(Group group, List<Lane> lanes, boolean safe) {
    RingLayout plan = RingLayout.agree(group, lanes, safe);
    this.storage = allocate(group, plan.ownBytes());
    String name = "Ring[%s, %s lane(s)]".formatted(safe ? "safe" : "raw", lanes.size());
    NetworkLanes far = safe && !storage.isAllDirect() ? new NetworkLanes(group, name) : null;
    this.network = far;
    this.unread = new UnreadMessages(group);
    List<Inbox> incoming = new ArrayList<>();
    // At once, so that Mpi.close frees the window if there is no heap for the lanes' buffers.
    this.resource =
        Resource.open(
            group,
            Collective.CLOSE_RING,
            _ -> name,
            new Closing(incoming, outboxes, storage, far, safe ? unread : null));
    this.rank = group.rank();
    this.from = new @Nullable Inbox[group.size()];
    this.to = new @Nullable Outbox[group.size()];

    for (LaneLayout layout : plan.layouts()) {
      Lane lane = layout.lane();
      if (lane.source() == rank) {
        Outbox outbox = new Outbox(layout, safe, wire(layout, safe, storage, far, true), group);
        to[lane.destination()] = outbox;
        outboxes.add(outbox);
      }
      if (lane.destination() == rank) {
        Inbox inbox = new Inbox(layout, wire(layout, safe, storage, far, false));
        from[lane.source()] = inbox;
        incoming.add(inbox);
      }
    }
    if (far != null) {
      far.start();
    }
    this.inboxes = incoming.toArray(new Inbox[0]);
  }

  /** The window's own steps, once no lane can reach it. */
  private static final class Closing implements Teardown {
    private final List<Inbox> inboxes;
    private final List<Outbox> outboxes;
    private final Storage storage;
    private final @Nullable NetworkLanes network;

    /** Null for a raw ring. */
    private final @Nullable UnreadMessages unread;

    private long state = Wire.CLOSED;

    Closing(
        List<Inbox> inboxes,
        List<Outbox> outboxes,
        Storage storage,
        @Nullable NetworkLanes network,
        @Nullable UnreadMessages unread) {
      this.network = network;
      this.unread = unread;
      this.inboxes = inboxes;
      this.outboxes = outboxes;
      this.storage = storage;
    }

    /** A peer that waits to take or to send would otherwise never get to its own close of MPI. */
    @Override
    public void announce() {
      inboxes.forEach(Inbox::announceClose);
      outboxes.forEach(outbox -> outbox.announceClose(state));
    }

    @Override
    public void markUnfinished() {
      state = Wire.CLOSED_BY_EXCEPTION;
    }

    /** The peers are told even on a broken communicator, as its lanes still work. */
    @Override
    public boolean stop(boolean withPeers) {
      inboxes.forEach(inbox -> inbox.close(state));
      outboxes.forEach(Outbox::close);
      try {
        if (!storage.group().runtime().failure().hasHappened()) {
          announce();
        }
      } finally {
        if (network != null) {
          network.stop();
        }
        storage.stop(withPeers); // At once: no engine holds a ring's window.
      }
      return true;
    }

    @Override
    public boolean settle() {
      boolean settled = network == null || network.endpoint.settle();
      if (settled && unread != null) {
        unread.count(inboxes, outboxes, state == Wire.CLOSED_BY_EXCEPTION);
      }
      return settled;
    }

    @Override
    public void free() {
      if (network != null) {
        network.endpoint.end(true);
      }
      storage.free();
      if (unread != null) {
        unread.requireNone();
      }
    }

    @Override
    public void abandon() {
      if (network != null) {
        network.endpoint.end(false);
      }
      storage.abandon();
    }
  }

  private static Storage allocate(Group group, long bytes) {
    Storage storage = new Allocation(group, ElementType.INT8, bytes).allocate(false);
    if (!storage.isUnified()) {
      storage.stop(true);
      storage.free();
      throw new AllocationException(
          "a ring polls local memory, which needs the unified memory model, but this MPI's is"
              + " separate; use a Window with sync(), or a ProgressEngine");
    }
    return storage;
  }

  private static Wire wire(
      LaneLayout layout,
      boolean safe,
      Storage storage,
      @Nullable NetworkLanes network,
      boolean isSource) {
    Lane lane = layout.lane();
    if ((safe && lane.source() == lane.destination())
        || (storage.isDirect(lane.source()) && storage.isDirect(lane.destination()))) {
      return new SharedWire(layout, safe, storage.part(lane.destination()));
    }
    return network == null
        ? new CallWire(layout, storage)
        : network.open(layout, isSource, storage.part(storage.group().rank()));
  }

  Outbox to(String call, int destination) {
    Bounds.checkRank(call, destination, to.length);
    Outbox outbox = to[destination];
    if (outbox == null) {
      throw noLane(call, rank, destination);
    }
    return outbox;
  }

  Inbox from(String call, int origin) {
    Bounds.checkRank(call, origin, from.length);
    Inbox inbox = from[origin];
    if (inbox == null) {
      throw noLane(call, origin, rank);
    }
    return inbox;
  }

  private static IllegalArgumentException noLane(String call, int source, int destination) {
    return new IllegalArgumentException(
        "%s needs a lane from rank %s to rank %s, and the ring has none"
            .formatted(call, source, destination));
  }
}
