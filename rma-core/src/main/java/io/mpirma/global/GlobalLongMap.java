package io.mpirma.global;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.AllocationException;
import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.internal.array.BatchRun;
import io.mpirma.internal.array.MapLayout;
import io.mpirma.internal.array.MapUpdates;
import io.mpirma.internal.array.Words;
import io.mpirma.internal.collective.Collective;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.job.Group;
import io.mpirma.internal.progress.BrokenProtocol;
import io.mpirma.internal.window.WordAtomics;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;

/**
 * A hash map from long to long that is spread over the ranks. Every key is legal, and none can be
 * removed. It takes about 32 bytes for each key of its capacity.
 *
 * <p>Any thread may call it. A call that is not marked collective is one-sided, atomic, and
 * complete when it returns. After {@link #close}, and while a batch is open, calls throw {@link
 * IllegalStateException}.
 */
@InheritableMustCall("close")
public final class GlobalLongMap implements AutoCloseable {
  private static final long MOST = 1L << 52;

  private final Words words;
  private final WordAtomics atomics;
  private final MapLayout layout;
  private final long capacity;

  /** Takes an entry of a map. */
  @FunctionalInterface
  public interface EntryConsumer {
    /**
     * Takes one entry.
     *
     * @param key its key
     * @param value its value
     */
    void accept(long key, long value);
  }

  private GlobalLongMap(Group group, long capacity) {
    Words.requireSize(group, "capacity", capacity, MOST);
    long seed = group.agreement().sum(ThreadLocalRandom.current().nextLong())[0];
    this.capacity = capacity;
    this.layout = new MapLayout(capacity, group.size(), seed);
    this.words =
        new Words(
            group,
            "GlobalLongMap[capacity " + capacity + "]",
            ElementType.INT64,
            layout.words,
            Collective.CLOSE_MAP,
            () -> true);
    this.atomics = words.atomics;
  }

  /**
   * Collective. Makes an empty map.
   *
   * @param comm the ranks
   * @param capacity how many keys it holds at least, whatever their pattern; the same on every rank
   * @return the map, to be closed
   * @throws AllocationException on every rank, if capacities differ or one rank cannot hold its
   *     part
   */
  @SuppressWarnings("required.method.not.called") // The lambda's map is the one returned.
  public static GlobalLongMap create(Communicator comm, long capacity) {
    return Words.open(comm, Collective.OPEN_MAP, group -> new GlobalLongMap(group, capacity));
  }

  /**
   * Adds to a key's value. An absent key counts from 0.
   *
   * @param key the key
   * @param delta what to add; the sum wraps
   * @return the previous value
   * @throws IllegalStateException if the key is new and the map is full
   */
  public long addTo(long key, long delta) {
    words.checkUsable("addTo");
    long hash = layout.hash(key);
    long slot = findOrInsert(key, hash, delta);
    return slot < 0 ? 0 : atomics.reduce(layout.owner(hash), slot + 1, delta, Reduction.SUM);
  }

  /**
   * Inserts a key, unless it is there.
   *
   * @param key the key
   * @param value its value
   * @return whether this call inserted it
   * @throws IllegalStateException if the key is new and the map is full
   */
  public boolean putIfAbsent(long key, long value) {
    words.checkUsable("putIfAbsent");
    return findOrInsert(key, layout.hash(key), value) < 0;
  }

  /**
   * {@return a key's value, if it is there}
   *
   * @param key the key
   */
  public OptionalLong get(long key) {
    words.checkUsable("get");
    long hash = layout.hash(key);
    int owner = layout.owner(hash);
    for (long slot = layout.firstSlot(key, hash); ; slot = layout.nextSlot(slot)) {
      long found = atomics.read(owner, slot);
      if (found == MapLayout.tag(key)) {
        return OptionalLong.of(atomics.read(owner, slot + 1));
      } else if (found == MapLayout.EMPTY || found == MapLayout.BUSY) {
        return OptionalLong.empty(); // No insert passes a busy slot, so the key lies no further on.
      }
    }
  }

  /** Returns the key's slot, or -1 if it has inserted it. */
  private long findOrInsert(long key, long hash, long value) {
    int owner = layout.owner(hash);
    for (long slot = layout.firstSlot(key, hash); ; ) {
      // A look costs a network a round trip, and shared memory less than the guard of an insert.
      long found = words.storage.isAllDirect() ? atomics.read(owner, slot) : MapLayout.EMPTY;
      if (found == MapLayout.EMPTY) {
        found = tryInsert(owner, slot, key, value);
      }
      if (found == MapLayout.tag(key)) {
        return slot;
      } else if (found == MapLayout.EMPTY) {
        return -1;
      } else if (found == MapLayout.BUSY) {
        awaitInsert(owner, slot);
      } else {
        slot = layout.nextSlot(slot);
      }
    }
  }

  /** Returns what the slot held; if that was nothing, it now holds the key. */
  private long tryInsert(int owner, long slot, long key, long value) {
    try {
      words.beginLongCall("an insert");
      try {
        long found = atomics.compareAndSwap(owner, slot, MapLayout.EMPTY, MapLayout.BUSY);
        if (found == MapLayout.EMPTY) {
          publish(owner, slot, key, value);
        }
        return found;
      } finally {
        words.endLongCall();
      }
    } catch (Error e) {
      BrokenProtocol.cause = e;
      throw e;
    }
  }

  private void publish(int owner, long slot, long key, long value) {
    if (atomics.reduce(owner, MapLayout.COUNT, 1, Reduction.SUM) >= layout.limit) {
      atomics.swap(owner, slot, MapLayout.EMPTY);
      throw full("the new key " + key + " does");
    }
    atomics.swap(owner, slot + 1, value);
    atomics.swap(owner, slot, MapLayout.tag(key));
  }

  private void awaitInsert(int owner, long slot) {
    words.awaitPeer(() -> atomics.read(owner, slot) != MapLayout.BUSY);
  }

  private IllegalStateException full(String what) {
    return new IllegalStateException(
        "the map is full, and %s not fit; create it with a capacity above %s"
            .formatted(what, capacity));
  }

  /**
   * Visits the entries that this rank holds, in no fixed order. Each entry is on one rank, which
   * differs from map to map. It sees what was written before the last collective.
   *
   * @param action takes each
   */
  public void forEachLocal(EntryConsumer action) {
    words.checkLocal("forEachLocal");
    words.storage.syncIfSeparate();
    MemorySegment own = words.own;
    layout
        .slots()
        .forEach(
            slot -> {
              long tag = own.getAtIndex(JAVA_LONG, slot);
              if (tag != MapLayout.EMPTY && tag != MapLayout.BUSY) {
                VarHandle.acquireFence(); // The value was written before the tag.
                action.accept(MapLayout.key(slot, tag), own.getAtIndex(JAVA_LONG, slot + 1));
              }
            });
  }

  /**
   * Collective. Runs a batch, the fast way to make many adds. Returns once every rank's adds have
   * been applied.
   *
   * @param body makes this rank's adds, on this thread; what it throws is thrown on
   * @throws IllegalStateException on every rank, if a new key did not fit; all other adds have been
   *     applied
   * @throws io.mpirma.RankFailedException if a rank has failed, or another rank's body threw
   */
  @SuppressWarnings({"mustcall", "required.method.not.called"}) // The run closes the batch.
  public void batch(Consumer<? super Batch> body) {
    Batch batch = batch();
    batch.run.closeAfter(body, batch);
  }

  /**
   * Collective. Opens a batch that the caller closes. Prefer {@link #batch(Consumer)}, which always
   * sees an exception.
   *
   * @return the batch, to be closed
   */
  public Batch batch() {
    MapUpdates updates =
        new MapUpdates(
            words.own.address(),
            layout,
            count -> full("the new keys of " + count + " of the batch's adds do"));
    return new Batch(words.openBatch(() -> {}, updates), layout);
  }

  /** Collective. Frees the map, after closing a batch that is open. A second call does nothing. */
  @Override
  public void close() {
    words.close();
  }

  /** {@return the capacity and access path, in no fixed format} */
  @Override
  public String toString() {
    return words.toString();
  }

  /** Adds that travel to their owners in buckets. It belongs to the thread that opened it. */
  @InheritableMustCall("close")
  public static final class Batch implements AutoCloseable {
    private final BatchRun run;
    private final MapLayout layout;

    private Batch(BatchRun run, MapLayout layout) {
      this.run = run;
      this.layout = layout;
    }

    /**
     * Adds to a key's value, by the end of the batch. An absent key counts from 0.
     *
     * @param key the key
     * @param delta what to add
     */
    public void addTo(long key, long delta) {
      run.add(layout.owner(layout.hash(key)), key, delta);
    }

    /**
     * Collective. Returns once every rank's adds have been applied. A second call does nothing.
     *
     * <p>It tells the peers of an exception only where the bytecode shows that one is passing. That
     * fails after a {@code catch}, and may under a Java agent or in another language: the batch
     * then looks complete to them. The form of {@code batch} that takes a body has no such gap.
     *
     * @throws IllegalStateException on every rank, if a new key did not fit; all other adds have
     *     been applied
     * @throws io.mpirma.RankFailedException if a rank has failed, or has told of an exception
     */
    @Override
    public void close() {
      run.close();
    }
  }
}
