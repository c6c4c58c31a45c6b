package io.mpirma.internal.array;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.AllocationException;
import io.mpirma.RangeException;
import io.mpirma.Reduction;
import io.mpirma.RmaException;
import io.mpirma.internal.collective.Arithmetic;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.Awaited;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.window.Bounds;
import io.mpirma.internal.window.Storage;
import io.mpirma.internal.window.WordAtomics;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/** A {@code GlobalArray}'s operations on the bits of its elements, by global index. */
public final class ArrayBits {
  /** As a window's: no address space is larger. */
  private static final long MOST = 1L << 58;

  public final Words words;
  public final long length;
  private final Blocks blocks;
  private final Storage storage;
  private final WordAtomics atomics;
  private final boolean floating;

  /** Within a collective. */
  public static Blocks even(Group group, long length) {
    Words.requireSize(group, "length", length, MOST);
    return new Blocks(length, group.size());
  }

  /** Within a collective. */
  public static Blocks uneven(Group group, long @Nullable [] lengths) {
    long[] ends = lengths == null ? new long[0] : lengths.clone();
    String fault = null;
    if (ends.length != group.size()) {
      fault = "those are " + ends.length + " for " + group.size() + " ranks";
    } else if (LongStream.of(ends).anyMatch(it -> it < 0)
        || LongStream.of(ends).asDoubleStream().sum() > (double) MOST) {
      fault = "one is negative, or no memory holds them";
    }
    group
        .consensus()
        .requireSame(
            "the block lengths " + Arrays.toString(lengths), fault, AllocationException::new);
    Arrays.parallelPrefix(ends, Long::sum);
    return Blocks.cutAt(Arrays.copyOf(ends, ends.length - 1), ends[ends.length - 1]);
  }

  /** Within a collective. */
  public ArrayBits(Group group, ElementType kind, Blocks blocks) {
    this.length = blocks.end(group.size() - 1);
    this.floating = kind == ElementType.FLOAT64;
    this.blocks = blocks;
    String name = "GlobalArray[%s x %s]".formatted(floating ? "FLOAT64" : "INT64", length);
    this.words =
        new Words(
            group,
            name,
            kind,
            blocks.end(group.rank()) - blocks.start(group.rank()),
            Collective.CLOSE_ARRAY,
            () -> true);
    this.storage = words.storage;
    this.atomics = words.atomics;
  }

  public int owner(String call, long index) {
    if (Long.compareUnsigned(index, length) >= 0) {
      throw outside(call, index, 1);
    }
    return blocks.owner(index);
  }

  private RangeException outside(String call, long index, int count) {
    return new RangeException(
        "%s of %s element%s at index %s is outside the array's length %s"
            .formatted(call, count, count == 1 ? "" : "s", index, length));
  }

  public long start(int rank) {
    Bounds.checkRank("start", rank, words.group.size());
    return blocks.start(rank);
  }

  public long end(int rank) {
    Bounds.checkRank("end", rank, words.group.size());
    return blocks.end(rank);
  }

  public MemorySegment local() {
    words.checkLocal("local");
    storage.syncIfSeparate();
    int rank = words.group.rank();
    return words.own.asSlice(0, (blocks.end(rank) - blocks.start(rank)) * Long.BYTES);
  }

  /** Every check of a scalar. Returns its owner. */
  private int reach(String call, long index) {
    words.checkUsable(call);
    return owner(call, index);
  }

  public void put(long index, long bits) {
    int owner = reach("put", index);
    try {
      storage.store(ElementType.INT64, owner, index - blocks.start(owner), bits);
    } catch (IllegalStateException _) {
      throw words.refusal("put");
    }
  }

  public long get(long index) {
    int owner = reach("get", index);
    try {
      return storage.load(ElementType.INT64, owner, index - blocks.start(owner));
    } catch (IllegalStateException _) {
      throw words.refusal("get");
    }
  }

  public void transfer(boolean put, long from, Object array, int offset, int count) {
    String call = put ? "put" : "get";
    Objects.checkFromIndexSize(offset, count, Array.getLength(array));
    words.checkUsable(call);
    if (from < 0 || from > length - count) {
      throw outside(call, from, count);
    }
    try {
      words.beginLongCall(call);
      try {
        transferByOwner(put, from, array, offset, count);
      } finally {
        words.endLongCall();
      }
    } catch (StackOverflowError e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private void transferByOwner(boolean put, long from, Object array, int offset, int count) {
    for (int done = 0, piece; done < count; done += piece) {
      long index = from + done;
      int owner = blocks.owner(index);
      piece = (int) Math.min(count - done, blocks.end(owner) - index);
      if (put) {
        storage.put(owner, index - blocks.start(owner), array, offset + done, piece);
      } else {
        storage.get(owner, index - blocks.start(owner), array, offset + done, piece);
      }
    }
  }

  public long reduce(String call, long index, long bits, Reduction reduction) {
    int owner = reach(call, index);
    if (Arithmetic.isBitwise(Objects.requireNonNull(reduction, "reduction")) && floating) {
      throw new IllegalArgumentException(reduction + " is for integers, not for " + words.name);
    }
    try {
      return atomics.reduce(owner, index - blocks.start(owner), bits, reduction);
    } catch (IllegalStateException _) {
      throw words.refusal(call);
    }
  }

  public long swap(long index, long bits) {
    int owner = reach("swap", index);
    try {
      return atomics.swap(owner, index - blocks.start(owner), bits);
    } catch (IllegalStateException _) {
      throw words.refusal("swap");
    }
  }

  public long compareAndSwap(long index, long expected, long bits) {
    int owner = reach("compareAndSwap", index);
    try {
      return atomics.compareAndSwap(owner, index - blocks.start(owner), expected, bits);
    } catch (IllegalStateException _) {
      throw words.refusal("compareAndSwap");
    }
  }

  public long await(long index, LongPredicate condition, Duration timeout) {
    int owner = reach("await", index);
    long at = index - blocks.start(owner);
    long[] seen = {atomics.read(owner, at)};
    if (condition.test(seen[0])) {
      return seen[0];
    }
    Awaited wait =
        new Awaited(words.group.rank(), () -> "for element " + index + " of " + words.name);
    BooleanSupplier holds =
        () -> {
          if (Thread.currentThread().isInterrupted()) {
            throw new RmaException(
                wait.describe() + ", and was interrupted", new InterruptedException());
          }
          words.checkUsable("await");
          // A load is cheaper than MPI's atomic read, but may see half of a write.
          if (owner != words.group.rank() || words.peek(at) != seen[0]) {
            seen[0] = atomics.read(owner, at);
          }
          return condition.test(seen[0]);
        };
    if (!words.group.runtime().waiter().await(holds, TimeUnit.NANOSECONDS.convert(timeout), wait)) {
      throw new RmaException(wait.describe() + ", and the timeout passed", new TimeoutException());
    }
    return seen[0];
  }

  /** Collective. */
  public BatchRun batch(Reduction reduction) {
    ArrayUpdates updates = new ArrayUpdates(words.own.address(), floating, reduction);
    return words.openBatch(() -> requireSame(reduction), updates);
  }

  private void requireSame(@Nullable Reduction reduction) {
    String fault =
        reduction == null
            ? "it needs a reduction"
            : floating && Arithmetic.isBitwise(reduction) ? "that is for integers" : null;
    words
        .group
        .consensus()
        .requireSame(
            String.valueOf(reduction),
            fault,
            why -> new IllegalArgumentException("batch(): " + why));
  }

  public void update(BatchRun batch, long index, long bits) {
    int owner = owner("update", index);
    batch.add(owner, index - blocks.start(owner), bits);
  }

  /** Collective. */
  public void gather(long[] indices, @Nullable Object out, ElementGather.Results results) {
    words.checkUsable("gather");
    words.resource.collectively(
        Collective.GATHER_ELEMENTS,
        () -> {
          ElementGather.check(
              words.group, length, indices, out == null ? -1 : Array.getLength(out));
          storage.syncIfSeparate();
          Group group = words.group;
          new ElementGather(group.rank(), blocks, new NearBlocks(), indices, results)
              .run(group.agreement(), storage.isAllDirect() ? null : group.messages(), words.name);
          return true;
        });
  }

  private final class NearBlocks implements ElementGather.Near {
    @Override
    public boolean has(int owner) {
      return owner == words.group.rank() || storage.isDirect(owner);
    }

    @Override
    public long load(int owner, long index) {
      return owner == words.group.rank()
          ? words.own.getAtIndex(JAVA_LONG, index)
          : storage.load(ElementType.INT64, owner, index);
    }
  }
}
