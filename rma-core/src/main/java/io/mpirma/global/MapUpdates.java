package io.mpirma.global;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.mpirma.internal.window.Storage;
import java.lang.foreign.MemorySegment;
import java.util.function.LongFunction;

/** Adds a batch's deltas to this rank's keys. A pair is a key and a delta. */
final class MapUpdates implements BatchRun.Updates {
  /**
   * Slots are loaded this many at a time before any is probed, so that their cache misses overlap.
   */
  private static final int AHEAD = 64;

  private final Storage storage;
  private final MapLayout layout;
  private final LongFunction<RuntimeException> overflow;
  private final long[] slots = new long[AHEAD];

  @SuppressWarnings("UnusedVariable") // Storing it keeps the JIT from dropping those loads.
  private long loaded;

  MapUpdates(Storage storage, MapLayout layout, LongFunction<RuntimeException> overflow) {
    this.storage = storage;
    this.layout = layout;
    this.overflow = overflow;
  }

  @Override
  public int apply(long[] pairs, int from, int to) {
    MemorySegment own = storage.part(storage.group().rank());
    int dropped = 0;
    for (int first = from; first < to; first += 2 * AHEAD) {
      int count = Math.min(AHEAD, (to - first) / 2);
      for (int i = 0; i < count; i++) {
        long key = pairs[first + 2 * i];
        slots[i] = layout.firstSlot(key, layout.hash(key));
      }
      long sum = 0;
      for (int i = 0; i < count; i++) {
        sum += get(own, slots[i]);
      }
      loaded = sum;
      for (int i = 0; i < count; i++) {
        dropped += add(own, slots[i], pairs[first + 2 * i], pairs[first + 2 * i + 1]) ? 0 : 1;
      }
    }
    return dropped;
  }

  private boolean add(MemorySegment own, long firstSlot, long key, long delta) {
    long tag = MapLayout.tag(key);
    long slot = firstSlot;
    long found = get(own, slot);
    for (; found != tag && found != MapLayout.EMPTY; found = get(own, slot)) {
      slot = layout.nextSlot(slot);
    }
    if (found == MapLayout.EMPTY) {
      long count = get(own, MapLayout.COUNT);
      if (count >= layout.limit) {
        return false;
      }
      set(own, MapLayout.COUNT, count + 1);
      set(own, slot, tag);
    }
    set(own, slot + 1, get(own, slot + 1) + delta);
    return true;
  }

  private static long get(MemorySegment own, long word) {
    return own.get(JAVA_LONG_UNALIGNED, word * Long.BYTES);
  }

  private static void set(MemorySegment own, long word, long value) {
    own.set(JAVA_LONG_UNALIGNED, word * Long.BYTES, value);
  }

  @Override
  public void overflowed(long count) {
    throw overflow.apply(count);
  }
}
