package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.invoke.VarHandle;

/**
 * Chunks through memory that the ranks of a host share. Each rank has a few slots for data, and for
 * each peer a ring of notes and a count of those that the peer has read. A note is a cache line: a
 * stamp with its number and its slot, then the data itself if that fits.
 */
final class SharedLink implements Link {
  private static final VarHandle LONGS = JAVA_LONG.varHandle();
  private static final int CHUNK_BYTES = 64 * 1024;
  private static final int SLOTS = 4;
  private static final int NOTES = 16;
  private static final int NOTE_BYTES = 64;
  private static final int PAIR_BYTES = NOTES * NOTE_BYTES + 128;
  private static final int SLOT_BITS = 3;

  /** In a stamp, in place of a slot. */
  private static final int IN_NOTE = SLOTS;

  private static final int PAGE = 4096;

  private final long base;
  private final long slotBytes;
  private final long rankBytes;
  private final int self;

  /** Each rank's place among those of this host, by which the other arrays go. */
  private final int[] places;

  private final long[] sent;
  private final long[] received;

  /** As last seen, since looking costs a cache miss. */
  private final long[] readByPeer;

  // A slot is free once this peer has read this many notes.
  private final int[] slotPeer = new int[SLOTS];
  private final long[] slotNotes = new long[SLOTS];
  private int nextSlot;

  /** {@code ranks} are this host's, in order. No chunk of a round is above {@code roundBytes}. */
  SharedLink(long base, int[] ranks, int rank, int roundBytes) {
    int[] placeOf = new int[ranks[ranks.length - 1] + 1];
    for (int place = 0; place < ranks.length; place++) {
      placeOf[ranks[place]] = place;
    }
    this.base = base;
    this.slotBytes = slotBytes(roundBytes);
    this.rankBytes = bytes(ranks.length, roundBytes) / ranks.length;
    this.places = placeOf;
    this.self = placeOf[rank];
    this.sent = new long[ranks.length];
    this.received = new long[ranks.length];
    this.readByPeer = new long[ranks.length];
  }

  /** The size of a host's memory, of which only what is used gets backed. */
  static long bytes(int ranks, int roundBytes) {
    return ranks * (SLOTS * slotBytes(roundBytes) + wholePages((long) ranks * PAIR_BYTES));
  }

  private static long slotBytes(int roundBytes) {
    return wholePages(Math.max(CHUNK_BYTES, roundBytes));
  }

  private static long wholePages(long bytes) {
    return (bytes + PAGE - 1) & -PAGE;
  }

  @Override
  public int chunkBytes() {
    return CHUNK_BYTES;
  }

  @Override
  public long reserve(int peer, int bytes) {
    int to = places[peer];
    if (!hasRead(to, sent[to] + 1 - NOTES)) {
      return 0;
    }
    if (fitsNote(bytes)) {
      return note(self, to, sent[to]) + Long.BYTES;
    }
    return hasRead(slotPeer[nextSlot], slotNotes[nextSlot]) ? slot(self, nextSlot) : 0;
  }

  @Override
  public void send(int peer, int bytes) {
    int to = places[peer];
    long note = note(self, to, sent[to]++);
    int slot = IN_NOTE;
    if (!fitsNote(bytes)) {
      slot = nextSlot;
      slotPeer[slot] = to;
      slotNotes[slot] = sent[to];
      nextSlot = (slot + 1) % SLOTS;
    }
    // Release: the reader sees the data, and all that this rank did before the collective.
    LONGS.setRelease(ALL, note, sent[to] << SLOT_BITS | slot);
  }

  @Override
  public long poll(int peer, int bytes, int nextBytes) {
    int from = places[peer];
    long note = note(from, self, received[from]);
    long stamp = (long) LONGS.getAcquire(ALL, note); // Pairs with the release in send.
    if (stamp >>> SLOT_BITS != received[from] + 1) {
      return 0;
    }
    int slot = (int) stamp & ((1 << SLOT_BITS) - 1);
    return slot == IN_NOTE ? note + Long.BYTES : slot(from, slot);
  }

  @Override
  public void release(int peer) {
    int from = places[peer];
    LONGS.setRelease(ALL, count(from, self), ++received[from]); // After the data has been read.
  }

  private boolean hasRead(int peer, long notes) {
    if (readByPeer[peer] < notes) {
      readByPeer[peer] = (long) LONGS.getAcquire(ALL, count(self, peer)); // Before it is rewritten.
    }
    return readByPeer[peer] >= notes;
  }

  private static boolean fitsNote(int bytes) {
    return bytes <= NOTE_BYTES - Long.BYTES;
  }

  private long slot(int owner, int slot) {
    return base + owner * rankBytes + slot * slotBytes;
  }

  private long note(int from, int to, long number) {
    return slot(from, SLOTS) + (long) to * PAIR_BYTES + (number & (NOTES - 1)) * NOTE_BYTES;
  }

  private long count(int from, int to) {
    return note(from, to, 0) + NOTES * NOTE_BYTES;
  }
}
