package io.mpirma.internal.message;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.internal.codec.Output;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * Gathers short items for their ranks, in a bucket for each that has had any. One thread fills
 * them, and ships those that are full.
 */
public final class Buckets {
  // The ranks share a budget, within these sizes of a bucket.
  private static final int BUDGET_BYTES = 4 << 20;
  private static final int SMALLEST = 4096;

  /** Open MPI sends less than 64 KiB over TCP without a handshake. */
  private static final int LARGEST = 60 * 1024;

  /** The item that fills a bucket seldom ends with it. */
  private static final int SPARE = 1024;

  /** The items for one rank, which travel as one message. */
  public static final class Bucket extends OutgoingMessage {
    public final Output items;

    /** For items that differ in size. */
    public int count;

    private Bucket(int peer, int size) {
      super(peer, 0, Flow.ONE_WAY);
      this.items = new Output(size + SPARE);
    }

    @Override
    protected void read(long offset, long to, long length) {
      MemorySegment.copy(items.bytes, (int) offset, ALL, JAVA_BYTE, to, (int) length);
    }
  }

  /** The bytes of a bucket, a multiple of 16. */
  public final int size;

  private final @Nullable Bucket[] buckets;
  private final List<Bucket> used = new ArrayList<>();

  public Buckets(int ranks) {
    this.size = Math.clamp(BUDGET_BYTES / ranks & -16, SMALLEST, LARGEST);
    this.buckets = new @Nullable Bucket[ranks];
  }

  public Bucket of(int peer) {
    Bucket bucket = buckets[peer];
    return bucket != null ? bucket : make(peer);
  }

  private Bucket make(int peer) {
    Bucket bucket = new Bucket(peer, size);
    buckets[peer] = bucket;
    used.add(bucket);
    return bucket;
  }

  public void clear(Bucket bucket) {
    bucket.items.clear(size + SPARE);
    bucket.count = 0;
  }

  public List<Bucket> used() {
    return used;
  }

  /** Empties a bucket. If it returns false, call it again before adding to that one. */
  public static boolean tryShip(Endpoint endpoint, Bucket bucket) {
    Output items = bucket.items;
    if (items.end > 0 && endpoint.trySend(bucket.isDone() ? bucket.begin(items.end) : bucket)) {
      items.end = 0;
    }
    return items.end == 0;
  }
}
