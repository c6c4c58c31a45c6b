package io.mpirma.internal.window;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.Reduction;
import io.mpirma.internal.ffi.ElementType;
import java.lang.invoke.VarHandle;

/** For a window that every rank reaches directly. */
final class CpuAtomics implements WordAtomics {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();

  private final Storage storage;
  private final long[] addresses;
  private final boolean floating;

  CpuAtomics(Storage storage, long[] addresses, ElementType kind) {
    this.storage = storage;
    this.addresses = addresses;
    this.floating = kind == ElementType.FLOAT64;
  }

  @Override
  public long read(int rank, long index) {
    return (long) LONGS.getVolatile(storage.memory, address(rank, index));
  }

  @Override
  public long reduce(int rank, long index, long bits, Reduction reduction) {
    return reduction == Reduction.SUM && !floating
        ? Atomics.add(ElementType.INT64, storage.memory, address(rank, index), bits)
        : reduceBySwapping(floating, rank, index, bits, reduction);
  }

  @Override
  public long swap(int rank, long index, long bits) {
    return Atomics.fenced((long) LONGS.getAndSet(storage.memory, address(rank, index), bits));
  }

  @Override
  public long compareAndSwap(int rank, long index, long expected, long bits) {
    return Atomics.fenced(
        (long) LONGS.compareAndExchange(storage.memory, address(rank, index), expected, bits));
  }

  private long address(int rank, long index) {
    return addresses[rank] + index * Long.BYTES;
  }
}
