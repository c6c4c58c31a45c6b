package io.mpirma.internal.grid;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.global.Box;
import io.mpirma.internal.base.Invariant;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.window.RemoteCalls;
import io.mpirma.internal.window.RemoteCalls.Flow;
import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Gets, puts and accumulates of boxes: in place for a block that this process reaches, and else as
 * one call to its owner, whose words are whether to add, the offset, and the box's extents.
 */
public final class Patches implements RemoteCalls.Server {
  public enum Verb {
    GET("get"),
    PUT("put"),
    ACCUMULATE("accumulate");

    final String call;

    Verb(String call) {
      this.call = call;
    }
  }

  private static final long POLL_NANOS = 250_000;

  /** Null if every rank reaches every block. */
  final @Nullable RemoteCalls calls;

  public final GridBlock own;

  private final Group group;
  private final GridLayout layout;
  private final ElementType kind;
  private final Storage storage;

  /** Made when they are first needed, by any thread; they are immutable. */
  private final @Nullable GridBlock[] blocks;

  /** Within a collective. */
  @SuppressWarnings("argument") // Nothing is served before the grid adds the task.
  Patches(GridLayout layout, ElementType kind, Storage storage, String name) {
    this.group = storage.group();
    this.layout = layout;
    this.kind = kind;
    this.storage = storage;
    this.blocks = new @Nullable GridBlock[group.size()];
    this.own = new GridBlock(layout, group.rank(), kind, storage.part(group.rank()).address());
    blocks[group.rank()] = own;
    this.calls =
        storage.isAllDirect()
            ? null
            : new RemoteCalls(group, name, 2 + layout.shape.length, POLL_NANOS, this);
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
    List<RemoteCalls.Call> far = new ArrayList<>();
    layout.forOwners(
        patch,
        rank -> {
          GridBlock block = block(rank);
          Box part = Boxes.shared(patch, block.box);
          long inValues = Boxes.offset(part, patch, 0, strides);
          if (block.address == 0) {
            far.add(
                call(
                    verb,
                    rank,
                    Boxes.extents(part),
                    block.offsetOf(part),
                    values,
                    inValues,
                    strides));
          } else {
            move(
                verb,
                block,
                block.offsetOf(part),
                Boxes.extents(part),
                values,
                inValues,
                strides,
                0,
                part.count());
          }
        });
    VarHandle.fullFence(); // Complete at the targets.
    if (!far.isEmpty()) {
      Invariant.present(calls).run(verb == Verb.GET ? Flow.FROM_TARGET : Flow.TO_TARGET, far);
    }
  }

  private void move(
      Verb verb,
      GridBlock block,
      long offset,
      long[] extents,
      MemorySegment values,
      long inValues,
      long[] strides,
      long first,
      long count) {
    if (verb == Verb.GET) {
      new StridedCopy(kind, extents, block.strides, strides)
          .run(false, ALL, block.address + offset, values, inValues, first, count);
      return;
    }
    StridedCopy copy = new StridedCopy(kind, extents, strides, block.strides);
    if (verb == Verb.PUT) {
      copy.run(false, values, inValues, ALL, block.address + offset, first, count);
    } else {
      block.add(group.runtime().failure(), copy, values, inValues, offset, first, count);
    }
  }

  private RemoteCalls.Call call(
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
    long[] words = new long[2 + extents.length];
    words[0] = verb == Verb.ACCUMULATE ? 1 : 0;
    words[1] = offset;
    System.arraycopy(extents, 0, words, 2, extents.length);
    return new RemoteCalls.Call(rank, copy.cells * size, words) {
      @Override
      protected void read(long at, long to, long length) {
        copy.run(false, values, inValues, ALL, to - at, at / size, length / size);
      }

      @Override
      protected void write(long from, long at, long length) {
        copy.run(false, ALL, from - at, values, inValues, at / size, length / size);
      }
    };
  }

  @Override
  public void serve(RemoteCalls.Piece piece) {
    Verb verb =
        piece.flow == Flow.FROM_TARGET ? Verb.GET : piece.word(0) == 0 ? Verb.PUT : Verb.ACCUMULATE;
    long[] extents = new long[layout.shape.length];
    Arrays.setAll(extents, axis -> piece.word(2 + axis));
    int size = kind.bytes();
    long frame = verb == Verb.GET ? piece.out : piece.in;
    move(
        verb,
        own,
        piece.word(1),
        extents,
        ALL,
        frame - piece.offset,
        StridedCopy.packed(extents, size),
        piece.offset / size,
        piece.bytes / size);
    VarHandle.fullFence(); // Before the answer.
  }
}
