package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * The direct path: loads, stores and CPU atomics on every rank's mapped memory. Each write ends in
 * a full fence, as a flush does, so that a read needs only to keep its place.
 */
final class DirectStorage extends Storage {
  private static final VarHandle BYTES = JAVA_BYTE.varHandle();
  private static final VarHandle SHORTS = JAVA_SHORT.varHandle();
  private static final VarHandle INTS = JAVA_INT.varHandle();
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  private final Cell cell;
  private final long[] bases;

  DirectStorage(Region region, long[] bases) {
    super(region, bases[region.group().rank()]);
    this.cell = region.cell();
    this.bases = bases;
  }

  @Override
  public String path() {
    return "direct";
  }

  @Override
  public MemorySegment part(int rank) {
    return memory.asSlice(bases[rank], length(rank) << shift);
  }

  @Override
  public void store(Cell cell, int rank, long index, long bits) {
    check("put", rank, index, 1);
    long base = bases[rank];
    VarHandle.releaseFence(); // Earlier accesses stay before the store.
    if (cell == Cell.LONG || cell == Cell.DOUBLE) {
      LONGS.set(memory, base + index * Long.BYTES, bits);
    } else if (cell == Cell.INT || cell == Cell.FLOAT) {
      INTS.set(memory, base + index * Integer.BYTES, (int) bits);
    } else if (cell == Cell.SHORT) {
      SHORTS.set(memory, base + index * Short.BYTES, (short) bits);
    } else {
      BYTES.set(memory, base + index, (byte) bits);
    }
    VarHandle.fullFence(); // Complete at the target: no later load passes the store.
  }

  @Override
  public long load(Cell cell, int rank, long index) {
    check("get", rank, index, 1);
    long base = bases[rank];
    // Volatile, so that a loop of gets sees a peer's put.
    if (cell == Cell.LONG || cell == Cell.DOUBLE) {
      return (long) LONGS.getVolatile(memory, base + index * Long.BYTES);
    } else if (cell == Cell.INT || cell == Cell.FLOAT) {
      return (int) INTS.getVolatile(memory, base + index * Integer.BYTES);
    } else if (cell == Cell.SHORT) {
      return (short) SHORTS.getVolatile(memory, base + index * Short.BYTES);
    }
    return (byte) BYTES.getVolatile(memory, base + index);
  }

  @Override
  public long add(Cell cell, int rank, long index, long bits) {
    check("fetchAdd", rank, index, 1);
    return Atomics.add(cell, memory, bases[rank] + (index << shift), bits);
  }

  @Override
  void write(int rank, long at, Object array, int offset, int count) {
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    MemorySegment.copy(array, offset, memory, layout, bases[rank] + at, count);
    VarHandle.fullFence(); // Complete at the target.
  }

  @Override
  void read(int rank, long at, Object array, int offset, int count) {
    MemorySegment.copy(memory, layout, bases[rank] + at, array, offset, count);
    VarHandle.acquireFence(); // Later reads, and the next turn of a loop, load afresh.
  }

  @Override
  void write(int rank, long at, MemorySegment source) {
    VarHandle.releaseFence(); // Earlier accesses stay before the copy.
    MemorySegment.copy(source, 0, memory, bases[rank] + at, source.byteSize());
    VarHandle.fullFence(); // Complete at the target.
  }

  @Override
  void read(int rank, long at, MemorySegment destination) {
    MemorySegment.copy(memory, bases[rank] + at, destination, 0, destination.byteSize());
    VarHandle.acquireFence(); // Later reads, and the next turn of a loop, load afresh.
  }

  @Override
  void start(int rank, long at, long in, long out, long bytes) {
    long target = bases[rank] + at;
    if (out == 0) {
      MemorySegment.copy(ALL, in, memory, target, bytes);
    } else if (in == 0) {
      MemorySegment.copy(memory, target, ALL, out, bytes);
    } else {
      long[] word = new long[1];
      for (long done = 0; done < bytes; done += cell.bytes()) {
        MemorySegment bits = MemorySegment.ofArray(word);
        MemorySegment.copy(ALL, in + done, bits, 0, cell.bytes());
        word[0] = Atomics.add(cell, memory, target + done, word[0]);
        MemorySegment.copy(bits, 0, ALL, out + done, cell.bytes());
      }
    }
  }

  @Override
  void flush(int rank) {
    VarHandle.fullFence(); // Complete at the target.
  }

  @Override
  void addAll(int rank, long at, Object deltas, Object previous, int count) {
    // The slot lets all of the adds finish before a close, which the arena alone would not.
    long slot = slots.claim();
    try {
      for (int i = 0; i < count; i++) {
        long address = bases[rank] + at + ((long) i << shift);
        Bits.set(previous, i, Atomics.add(cell, memory, address, Bits.get(deltas, i)));
      }
    } finally {
      slots.release(slot);
    }
  }
}
