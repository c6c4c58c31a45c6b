package io.mpirma.internal.array;

import java.util.stream.LongStream;

/**
 * Where a map keeps a key. Its hash picks the owner and a first slot there, and probing is linear.
 * A slot is a tag word and a value word. The tag is the key, but for the two keys that look like
 * {@link #EMPTY} and {@link #BUSY}; each of those has a slot of its own.
 */
public final class MapLayout {
  public static final long EMPTY = 0;

  /** An insert has claimed the slot, and will soon publish its key or give it up. */
  public static final long BUSY = 1;

  private static final long PRESENT = 2;

  /** The word that counts an owner's inserts. It may pass {@link #limit}. */
  public static final int COUNT = 4;

  private static final int FIRST = 16;

  /** The most keys of one owner, which fill half of its slots. */
  public final long limit;

  /** The words of one owner. */
  public final long words;

  private final long seed;
  private final int ranks;

  /**
   * An owner has room for its share and ten standard deviations more. As the seed is random, that
   * is too little for {@code capacity} keys of any pattern with a probability below 10^-20.
   */
  public MapLayout(long capacity, int ranks, long seed) {
    double share = (double) capacity / ranks;
    this.limit = Math.min(capacity, (long) (share + 10 * Math.sqrt(share)) + 40);
    this.words = FIRST + 2 * (2 * limit + 1);
    this.seed = seed;
    this.ranks = ranks;
  }

  /** Stafford's mix 13, in which each bit of the key changes about half of the hash's. */
  public long hash(long key) {
    long bits = key + seed;
    bits = (bits ^ bits >>> 30) * 0xbf58476d1ce4e5b9L;
    bits = (bits ^ bits >>> 27) * 0x94d049bb133111ebL;
    return bits ^ bits >>> 31;
  }

  public int owner(long hash) {
    return (int) Math.unsignedMultiplyHigh(hash, ranks);
  }

  /** The index of the first tag to look at, from the bits that {@link #owner} has left over. */
  public long firstSlot(long key, long hash) {
    return isSpecial(key)
        ? 2 * key
        : FIRST + 2 * Math.unsignedMultiplyHigh(hash * ranks, 2 * limit + 1);
  }

  public long nextSlot(long slot) {
    return slot + 2 == words ? FIRST : slot + 2;
  }

  /** Every slot of an owner. */
  public LongStream slots() {
    return LongStream.concat(
        LongStream.of(2 * EMPTY, 2 * BUSY), LongStream.range(FIRST / 2, words / 2).map(i -> 2 * i));
  }

  public static long tag(long key) {
    return isSpecial(key) ? PRESENT : key;
  }

  public static long key(long slot, long tag) {
    return slot < FIRST ? slot / 2 : tag;
  }

  private static boolean isSpecial(long key) {
    return key >>> 1 == 0;
  }
}
