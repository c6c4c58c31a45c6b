package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.message.Endpoint;
import io.mpirma.internal.message.Flow;
import io.mpirma.internal.message.OutgoingMessage;
import io.mpirma.internal.message.Piece;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Gets, puts and accumulates of boxes: in place for a block that this process reaches, and else as
 * one message to its owner, whose words are the offset and the box's extents.
 */
public final class Patches implements Endpoint.Handler {
  public enum Verb {
    GET("get"),
    PUT("put"),
    ACCUMULATE("accumulate");

    final String call;

    Verb(String call) {
      this.call = call;
    }
  }

  // The kinds of message.
  private static final int COPY = 0;
  private static final int ADD = 1;

  private static final int CELLS_IN_ONE_HOLD = 16 * 1024;

  /** Null if every rank reaches every block. */
  final @Nullable Endpoint endpoint;

  public final GridBlock own;

  private final Group group;
  private final GridLayout layout;
  private final ElementType kind;
  private final Storage storage;
  private final Awaited adding;

  /** Made when they are first needed, by any thread; they are immutable. */
  private final @Nullable GridBlock[] blocks;

  /** Within a collective. */
  @SuppressWarnings("argument") // Every field that the handler uses is set before it.
  Patches(GridLayout layout, ElementType kind, Storage storage, String name) {
    this.group = storage.group();
    this.layout = layout;
    this.kind = kind;
    this.storage = storage;
    this.adding = new Awaited(group.rank(), () -> "for a peer's accumulate on " + name);
    this.blocks = new @Nullable GridBlock[group.size()];
    this.own = new GridBlock(layout, group.rank(), kind, storage.part(group.rank()).address());
    blocks[group.rank()] = own;
    this.endpoint = storage.isAllDirect() ? null : group.messages().open(name, this, true);
  }

  private GridBlock block(int rank) {
    GridBlock block = blocks[rank];
    if (block == null) {
      block =
          new GridBlock(
              layout, rank, kind, storage.isDirect(rank) ? storage.part(rank).address() : 0);
      blocks[rank] = block;
    }
    return block;
  }

  /** The arguments have been checked, and the storage is held. */
  public void run(Verb verb, Box patch, MemorySegment values) {
    long[] strides = StridedCopy.packed(Boxes.extents(patch), kind.bytes());
    List<OutgoingMessage> far = start(verb, patch, values, strides);
    if (!far.isEmpty()) {
      Invariant.present(endpoint).call(far);
    }
  }

  /** Moves what can be moved in place, and returns the messages for the rest. */
  List<OutgoingMessage> start(Verb verb, Box patch, MemorySegment values, long[] strides) {
    List<OutgoingMessage> far = new ArrayList<>();
    layout.forOwners(
        patch,
        rank -> {
          GridBlock block = block(rank);
          Box part = patch.intersect(block.box);
          long inValues = Boxes.offset(part, patch, strides);
          if (block.address == 0) {
            far.add(
                message(
                    verb,
                    rank,
                    Boxes.extents(part),
                    block.offsetOf(part),
                    values,
                    inValues,
                    strides));
          } else {
            moveInPlace(verb, block, part, values, inValues, strides);
          }
        });
    VarHandle.fullFence(); // Complete at the targets.
    return far;
  }

  private void moveInPlace(
      Verb verb, GridBlock block, Box part, MemorySegment values, long inValues, long[] strides) {
    long offset = block.offsetOf(part);
    if (verb == Verb.GET) {
      StridedCopy copy = new StridedCopy(kind, Boxes.extents(part), block.strides, strides);
      copy.run(false, ALL, block.address + offset, values, inValues, 0, copy.cells);
      return;
    }
    StridedCopy copy = new StridedCopy(kind, Boxes.extents(part), strides, block.strides);
    if (verb == Verb.PUT) {
      copy.run(false, values, inValues, ALL, block.address + offset, 0, copy.cells);
      return;
    }
    for (long done = 0; done < copy.cells; done += CELLS_IN_ONE_HOLD) {
      long first = done;
      long count = Math.min(CELLS_IN_ONE_HOLD, copy.cells - done);
      if (!block.tryAdd(copy, values, inValues, offset, first, count)) {
        group.awaitPeer(() -> block.tryAdd(copy, values, inValues, offset, first, count), adding);
      }
    }
  }

  private OutgoingMessage message(
      Verb verb,
      int rank,
      long[] extents,
      long offset,
      MemorySegment values,
      long inValues,
      long[] strides) {
    int size = kind.bytes();
    long[] packed = StridedCopy.packed(extents, size);
    StridedCopy copy =
        verb == Verb.GET
            ? new StridedCopy(kind, extents, packed, strides)
            : new StridedCopy(kind, extents, strides, packed);
    long[] words = new long[1 + extents.length];
    words[0] = offset;
    System.arraycopy(extents, 0, words, 1, extents.length);
    Flow flow = verb == Verb.GET ? Flow.GET : Flow.PUT;
    return new OutgoingMessage(rank, verb == Verb.ACCUMULATE ? ADD : COPY, flow, words) {
      @Override
      protected void read(long at, long to, long length) {
        copy.run(false, values, inValues, ALL, to - at, at / size, length / size);
      }

      @Override
      protected void write(long from, long at, long length) {
        copy.run(false, ALL, from - at, values, inValues, at / size, length / size);
      }
    }.begin(copy.cells * size);
  }

  @Override
  public boolean handle(Piece piece) {
    long[] extents = new long[layout.shape.length];
    Arrays.setAll(extents, axis -> piece.word(1 + axis));
    int size = kind.bytes();
    long[] packed = StridedCopy.packed(extents, size);
    long cells = own.address + piece.word(0);
    long first = piece.offset / size;
    long count = piece.bytes / size;
    if (piece.flow == Flow.GET) {
      new StridedCopy(kind, extents, own.strides, packed)
          .run(false, ALL, cells, ALL, piece.out - piece.offset, first, count);
      return true;
    }
    StridedCopy copy = new StridedCopy(kind, extents, packed, own.strides);
    if (piece.kind == COPY) {
      copy.run(false, ALL, piece.in - piece.offset, ALL, cells, first, count);
    } else if (!own.tryAdd(copy, ALL, piece.in - piece.offset, piece.word(0), first, count)) {
      return false;
    }
    VarHandle.fullFence(); // Before the reply.
    return true;
  }
}
