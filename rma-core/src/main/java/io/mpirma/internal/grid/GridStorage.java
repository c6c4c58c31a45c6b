package io.mpirma.internal.grid;

import io.mpirma.RangeException;
import io.mpirma.RmaElement;
import io.mpirma.global.Box;
import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.job.Resource;
import io.mpirma.internal.job.Teardown;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.trace.Span;
import io.mpirma.internal.trace.Trace;
import io.mpirma.internal.window.Allocation;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** The memory behind a grid: checks each operation, and closes. */
public final class GridStorage implements Teardown {
  public final Group group;
  public final GridLayout layout;
  public final ElementType kind;
  public final GridBlock own;
  public final Resource resource;
  public final Ghosts ghosts;
  public final String name;
  final Patches patches;

  private final RmaElement<?> element;
  private final Storage storage;
  private boolean byException;

  /** Within a collective. */
  @SuppressWarnings("argument") // Nothing closes this before it is constructed.
  public GridStorage(Group group, GridPlan plan) {
    plan.agree(group);
    String called = plan.name();
    this.group = group;
    this.name = called;
    this.element = plan.element;
    this.kind = ElementType.of(element);
    this.layout = new GridLayout(plan, group.topology());
    long cells = new GridBlock(layout, group.rank(), kind, 0).cellsWithGhosts;
    this.storage =
        new Allocation(group, kind, GridBlock.HEADER_BYTES / kind.bytes() + cells).allocate(false);
    this.patches = new Patches(layout, kind, storage, called);
    this.own = patches.own;
    this.ghosts = new Ghosts(group, layout, own, kind, called);
    this.resource = Resource.open(group, Collective.CLOSE_GRID, _ -> called, this);
  }

  public void checkAxes(String call, int axes) {
    if (axes != layout.shape.length) {
      throw new IllegalArgumentException(
          "%s was given %s axes, but %s has %s".formatted(call, axes, name, layout.shape.length));
    }
  }

  public void transfer(Patches.Verb verb, Box patch, MemorySegment values) {
    resource.checkOpen(verb.call, "grid");
    Loan.check(verb.call, values, verb == Patches.Verb.GET);
    checkAxes(verb.call, patch.axes());
    for (int axis = 0; axis < patch.axes(); axis++) {
      if (patch.start(axis) < 0 || patch.end(axis) > layout.shape[axis]) {
        throw new RangeException(
            "%s of %s is outside %s on axis %s".formatted(verb.call, patch, name, axis)
                + (layout.periodic[axis]
                    ? "; patches do not wrap, so split the box at the edge"
                    : ""));
      }
    }
    long count = patch.count();
    if (kind.count(verb.call, values.byteSize()) < count) {
      throw new IndexOutOfBoundsException(
          "%s of %s needs %s elements, but was given %s"
              .formatted(verb.call, patch, count, values.byteSize() / kind.bytes()));
    } else if (count == 0) {
      return;
    }
    Span span = group.trace().begin(Trace.Kind.TRANSFER);
    try {
      storage.hold();
      try {
        patches.run(verb, patch, values);
      } finally {
        storage.release();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
    span.end(verb.call, Span.NO_PEER, count * kind.bytes());
  }

  /** After a failure a handler may still save this rank's own part. */
  public MemorySegment local() {
    if (resource.isClosed()) {
      throw new IllegalStateException("local on a closed grid");
    }
    return storage.part(group.rank()).asSlice(GridBlock.HEADER_BYTES);
  }

  /** Collective. */
  public void checkpoint(Collective call, Consumer<Checkpoint> action) {
    resource.checkOpen(call.toString(), "grid");
    holding(
        () ->
            resource.collectively(
                call,
                () -> {
                  action.accept(new Checkpoint(group, element, layout.shape, patches));
                  return true;
                }));
  }

  /** A close waits for {@code work}. */
  void holding(Runnable work) {
    storage.hold();
    try {
      work.run();
    } finally {
      storage.release();
    }
  }

  @Override
  public void markUnfinished() {
    byException = true;
  }

  @Override
  public boolean stop(boolean withPeers) {
    ghosts.stop(byException);
    return storage.stop(withPeers);
  }

  @Override
  public boolean settle() {
    boolean settled = ghosts.endpoint.settle();
    return (patches.endpoint == null || patches.endpoint.settle()) && settled;
  }

  @Override
  public void free() {
    end(true);
    storage.free();
  }

  @Override
  public void abandon() {
    end(false);
    storage.abandon();
  }

  private void end(boolean settled) {
    ghosts.end(settled);
    if (patches.endpoint != null) {
      patches.endpoint.end(settled);
    }
  }

  @Override
  public String toString() {
    return name.substring(0, name.length() - 1) + ", " + storage.path() + "]";
  }
}
