package io.mpirma.internal.collective;

import static io.mpirma.internal.ffi.Memory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

/**
 * Gives each rank the part that every other has for it. First the ranks announce their parts: each
 * note is a length, with the elements if they are few. Long parts then go straight to their ranks.
 */
final class Redistribution {
  static final Elements NOTHING = new Elements();

  /** Up to so many ranks, all notes travel with the first round. Among more they are routed. */
  private static final int MOST_RANKS_IN_A_ROUND = 8;

  private static final int LONGEST_ROUTED_BYTES = 4096;

  // A note.
  private static final int COUNT = 0;
  private static final int INSIDE = 4;
  private static final int DATA = 8;

  private final Agreement agreement;
  private final Router router;
  private final int rank;
  private final int size;

  // Of the collective that is under way.
  private Elements[] out = {};
  private long[] notes = {};

  /** The highest rank that has too little room, or -1. */
  int shortRank;

  /** The most elements that a rank gets. */
  long mostElements;

  Redistribution(Agreement agreement) {
    this.agreement = agreement;
    this.router = new Router(agreement);
    this.rank = agreement.rank;
    this.size = agreement.size;
  }

  /** Runs the collective's first round. Returns how many elements each rank has for this one. */
  int[] announce(long word, long arguments, Elements[] parts, long room) {
    out = parts;
    if (size <= MOST_RANKS_IN_A_ROUND) {
      announceToAll(word, arguments, room);
    } else {
      // First, since reading a segment may throw.
      for (int peer = 0; peer < size; peer++) {
        if (out[peer].count > 0) {
          write(peer, router.add(peer, noteBytes(peer)));
        }
      }
      agreement.agree(word, arguments, 0, agreement.contributions.startEmpty());
      notes = router.route();
    }
    int[] counts = new int[size];
    long total = 0;
    for (int peer = 0; peer < size; peer++) {
      counts[peer] = notes[peer] == 0 ? 0 : ALL.get(JAVA_INT_UNALIGNED, notes[peer] + COUNT);
      total += counts[peer];
    }
    if (size > MOST_RANKS_IN_A_ROUND) {
      long[] worst = agreement.max(total > room ? rank : -1, total);
      shortRank = (int) worst[0];
      mostElements = worst[1];
    }
    return counts;
  }

  /** A rank's contribution is its room, and a note for each rank. */
  private void announceToAll(long word, long arguments, long room) {
    int bytes = Long.BYTES;
    for (int peer = 0; peer < size; peer++) {
      bytes += noteBytes(peer);
    }
    long at = agreement.contributions.start(bytes);
    ALL.set(JAVA_LONG_UNALIGNED, at, room);
    at += Long.BYTES;
    for (int peer = 0; peer < size; at += noteBytes(peer++)) {
      write(peer, at);
    }
    agreement.agree(word, arguments, 0, agreement.contributions);
    long[] all = agreement.contributions.byRank();
    long[] totals = new long[size];
    notes = new long[size];
    for (int source = 0; source < size; source++) {
      long note = all[source] + Long.BYTES;
      for (int peer = 0; peer < size; peer++) {
        totals[peer] += ALL.get(JAVA_INT_UNALIGNED, note + COUNT);
        notes[source] = peer == rank ? note : notes[source];
        note += DATA + ALL.get(JAVA_INT_UNALIGNED, note + INSIDE);
      }
    }
    shortRank = -1;
    mostElements = 0;
    for (int peer = 0; peer < size; peer++) {
      shortRank = totals[peer] > ALL.get(JAVA_LONG_UNALIGNED, all[peer]) ? peer : shortRank;
      mostElements = Math.max(mostElements, totals[peer]);
    }
  }

  /** The bytes of a part that travel inside its note: all or none. */
  private int inside(int peer) {
    int most = size <= MOST_RANKS_IN_A_ROUND ? Payload.MOST_BYTES / size : LONGEST_ROUTED_BYTES;
    return peer != rank && out[peer].bytes() <= most ? (int) out[peer].bytes() : 0;
  }

  private int noteBytes(int peer) {
    return DATA + inside(peer);
  }

  private void write(int peer, long note) {
    ALL.set(JAVA_INT_UNALIGNED, note + COUNT, (int) out[peer].count);
    ALL.set(JAVA_INT_UNALIGNED, note + INSIDE, inside(peer));
    if (inside(peer) > 0) {
      out[peer].read(0, (int) out[peer].count, note + DATA);
    }
  }

  /** {@code in} has room for what each rank has announced. */
  void deliver(Elements[] in) {
    LongParts parts = null;
    for (int step = 1; step < size; step++) {
      int to = (rank + step) % size;
      int from = (rank + size - step) % size;
      boolean came = in[from].count == 0 || ALL.get(JAVA_INT_UNALIGNED, notes[from] + INSIDE) > 0;
      boolean went = out[to].count == 0 || inside(to) > 0;
      if (came && in[from].count > 0) {
        in[from].write(notes[from] + DATA, 0, (int) in[from].count);
      }
      if (!came || !went) {
        parts = parts == null ? new LongParts(agreement) : parts;
        parts.send(to, went ? NOTHING : out[to]).receive(from, came ? NOTHING : in[from]);
      }
    }
    if (parts != null) {
      parts.run();
    }
    if (in[rank].count > 0) {
      out[rank].copyTo(0, in[rank], 0, in[rank].count);
    }
  }

  /** Lets go of the caller's arrays. */
  void end() {
    out = new Elements[0];
    router.clear();
  }

  void free() {
    router.free();
  }
}
