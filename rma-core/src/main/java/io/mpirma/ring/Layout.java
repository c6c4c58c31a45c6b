package io.mpirma.ring;

/**
 * Where everything lies in a ring's window. A rank holds one receipt for each lane that it sends
 * on, and the slots of each lane that it receives on.
 *
 * <pre>
 * slot     0 stamp   8 length   16 checksum or written   24 guard   32 payload ...
 * receipt  0 acknowledged   8 guard   16 closed
 * </pre>
 *
 * Only the path of MPI calls uses checksums and guards, and only shared memory the bytes written.
 *
 * @param lane the lane
 * @param slots the offset of its first slot, at the destination
 * @param receipt the offset of its receipt, at the source
 */
record Layout(Lane lane, long slots, long receipt) {
  static final int STAMP = 0;
  static final int LENGTH = 8;
  static final int CHECKSUM = 16;
  static final int WRITTEN = 16;
  static final int GUARD = 24;
  static final int PAYLOAD = 32;

  static final int ACKNOWLEDGED = 0;
  static final int RECEIPT_GUARD = 8;
  static final int CLOSED = 16;

  /** Two cache lines, which the CPU fetches in pairs: no other lane's writes disturb them. */
  static final int RECEIPT_BYTES = 128;

  private static final int CACHE_LINE = 64;

  /** The distance between slots: whole cache lines, so that no two slots share one. */
  static long stride(Lane lane) {
    return ((long) PAYLOAD + lane.capacity() + CACHE_LINE - 1) & -CACHE_LINE;
  }

  /** The offset of the slot that holds {@code sequence}. */
  long slot(long sequence) {
    return slots + (sequence - 1) % lane.depth() * stride(lane);
  }
}
