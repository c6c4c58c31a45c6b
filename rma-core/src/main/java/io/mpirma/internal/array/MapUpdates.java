package io.mpirma.internal.array;

import static io.mpirma.internal.array.BatchRun.PAIR_BYTES;
import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.util.function.LongFunction;

/** Adds a batch's deltas to this rank's keys. A pair is a key and a delta. */
public final class MapUpdates implements BatchRun.Updates {
  /**
   * Slots are loaded this many at a time before any is probed, so that their cache misses overlap.
   */
  private static final int AHEAD = 64;

  private final long address;
  private final MapLayout layout;
  private final LongFunction<RuntimeException> overflow;
  private final long[] slots = new long[AHEAD];

  @SuppressWarnings("UnusedVariable") // Storing it keeps the JIT from dropping those loads.
  private long loaded;

  public MapUpdates(long address, MapLayout layout, LongFunction<RuntimeException> overflow) {
    this.address = address;
    this.layout = layout;
    this.overflow = overflow;
  }

  @Override
  public int apply(byte[] pairs, int to) {

    int dropped = 0;
    for (int first = 0; first < to; first += PAIR_BYTES * AHEAD) {
      int count = Math.min(AHEAD, (to - first) / PAIR_BYTES);
      for (int i = 0; i < count; i++) {
        long key = BatchRun.first(pairs, first + PAIR_BYTES * i);
        slots[i] = layout.firstSlot(key, layout.hash(key));
      }
      long sum = 0;
      for (int i = 0; i < count; i++) {
        sum += get(slots[i]);
      }
      loaded = sum;
      for (int i = 0; i < count; i++) {
        int at = first + PAIR_BYTES * i;
        dropped += add(slots[i], BatchRun.first(pairs, at), BatchRun.second(pairs, at)) ? 0 : 1;
      }
    }
    return dropped;
  }

  private boolean add(long firstSlot, long key, long delta) {
    long tag = MapLayout.tag(key);
    long slot = firstSlot;
    long found = get(slot);
    for (; found != tag && found != MapLayout.EMPTY; found = get(slot)) {
      slot = layout.nextSlot(slot);
    }
    if (found == MapLayout.EMPTY) {
      long count = get(MapLayout.COUNT);
      if (count >= layout.limit) {
        return false;
      }
      set(MapLayout.COUNT, count + 1);
      set(slot, tag);
    }
    set(slot + 1, get(slot + 1) + delta);
    return true;
  }

  private long get(long word) {
    return ALL.get(JAVA_LONG_UNALIGNED, address + word * Long.BYTES);
  }

  private void set(long word, long value) {
    ALL.set(JAVA_LONG_UNALIGNED, address + word * Long.BYTES, value);
  }

  @Override
  public void overflowed(long count) {
    throw overflow.apply(count);
  }
}
