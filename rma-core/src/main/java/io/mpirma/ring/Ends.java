package io.mpirma.ring;

import io.mpirma.internal.base.Failure;
import io.mpirma.internal.job.Collective;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.window.Allocation;
import io.mpirma.internal.window.Bounds;
import io.mpirma.internal.window.Cell;
import io.mpirma.internal.window.Storage;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/** This rank's ends of a ring's lanes, and the window under them. */
final class Ends {
  final Resource resource;
  final String path;

  /** By origin. */
  final Inbox[] inboxes;

  final List<Outbox> outboxes = new ArrayList<>();

  private final int rank;
  private final @Nullable Inbox[] from;
  private final @Nullable Outbox[] to;

  /** Within a collective. */
  Ends(Group group, List<Lane> lanes, boolean safe) {
    Plan plan = Plan.agree(group, lanes, safe);
    Storage storage = allocate(group, plan.ownBytes());
    List<Inbox> incoming = new ArrayList<>();
    // At once, so that Mpi.close frees the window if there is no heap for the lanes' buffers.
    this.resource =
        Resource.open(group, Collective.CLOSE_RING, new Closing(incoming, outboxes, storage));
    this.path = storage.path();
    this.rank = group.rank();
    this.from = new @Nullable Inbox[group.size()];
    this.to = new @Nullable Outbox[group.size()];

    for (Layout layout : plan.layouts()) {
      Lane lane = layout.lane();
      if (lane.source() == rank) {
        Outbox outbox = new Outbox(layout, safe, wire(layout, safe, storage));
        to[lane.destination()] = outbox;
        outboxes.add(outbox);
      }
      if (lane.destination() == rank) {
        Inbox inbox = new Inbox(layout, wire(layout, safe, storage));
        from[lane.source()] = inbox;
        incoming.add(inbox);
      }
    }
    this.inboxes = incoming.toArray(new Inbox[0]);
  }

  /** The window's own steps, once no lane can reach it. */
  private record Closing(List<Inbox> inboxes, List<Outbox> outboxes, Storage storage)
      implements Resource.Teardown {
    @Override
    public void stop() {
      inboxes.forEach(Inbox::close);
      outboxes.forEach(Outbox::close);
      storage.stop();
    }

    @Override
    public void free() {
      storage.free();
    }

    @Override
    public void abandon() {
      storage.abandon();
    }
  }

  private static Storage allocate(Group group, long bytes) {
    Storage storage = new Allocation(group, "INT8", Cell.BYTE, bytes).allocate(false);
    if (!storage.isUnified()) {
      storage.stop();
      storage.free();
      throw Failure.ALLOCATION.of(
          "a ring polls local memory, which needs the unified memory model, but this MPI's is"
              + " separate; use a Window with sync(), or a ProgressEngine");
    }
    return storage;
  }

  private static Wire wire(Layout layout, boolean safe, Storage storage) {
    Lane lane = layout.lane();
    return storage.isDirect(lane.source()) && storage.isDirect(lane.destination())
        ? new SharedWire(
            layout, safe, storage.part(lane.source()), storage.part(lane.destination()))
        : new CallWire(layout, storage);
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
        "%s needs a lane from rank %d to rank %d, and the ring has none"
            .formatted(call, source, destination));
  }
}
