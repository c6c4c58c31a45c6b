package io.mpirma.ring;

/**
 * Where a lane lies in the window of its destination: a control block, and the slots.
 *
 * <pre>
 * slot     0 stamp   8 length   16 checksum or written   24 guard   32 payload ...
 * control  0 acknowledged   16 destination closed   128 source closed
 * </pre>
 *
 * Only a raw lane over MPI calls uses checksums and guards, and only shared memory the bytes
 * written. There a long payload starts at 64.
 *
 * @param lane the lane
 * @param slots the offset of its first slot
 * @param stride the distance between its slots
 * @param end the offset past its last slot
 * @param control the offset of its control block
 */
record LaneLayout(Lane lane, long slots, long stride, long end, long control) {

  static final int STAMP = 0;
  static final int LENGTH = 8;
  static final int CHECKSUM = 16;
  static final int WRITTEN = 16;
  static final int GUARD = 24;
  static final int PAYLOAD = 32;

  static final int ACKNOWLEDGED = 0;

  static final int DESTINATION_CLOSED = 16;

  /** The CPU fetches cache lines in pairs, and each end writes to a pair of its own. */
  static final int SOURCE_CLOSED = 128;

  static final int CONTROL_BYTES = 256;

  static final int CACHE_LINE = 64;

  /** A long payload has one or more of these. */
  static final int PIECE_BYTES = 4096;

  /** A short payload fits two lines with its header. */
  static final int LONGEST_SHORT = 2 * CACHE_LINE - PAYLOAD;

  /**
   * Beyond the 2 KiB over which a CPU follows a stride. Closer together, each send draws the next
   * slot into the sender's cache, and the receiver's look at that slot costs one more transfer.
   */
  private static final int SPREAD_BYTES = 2048 + 2 * CACHE_LINE;

  /** A rank with more slots packs them, so that spreading costs a ring 272 KiB at most. */
  private static final int MOST_SPREAD_SLOTS = 128;

  /**
   * Where a payload starts in shared memory. A long one leaves the header a line of its own, and
   * its pieces share none.
   */
  static int sharedPayload(int length) {
    return length < PIECE_BYTES ? PAYLOAD : CACHE_LINE;
  }

  /** Whole cache lines, so that no two slots share one. */
  static long stride(Lane lane, long slotsAtDestination, boolean oneHost) {
    long packed =
        ((long) sharedPayload(lane.capacity()) + lane.capacity() + CACHE_LINE - 1) & -CACHE_LINE;
    boolean spread = oneHost && slotsAtDestination <= MOST_SPREAD_SLOTS;
    return spread ? Math.max(packed, SPREAD_BYTES) : packed;
  }

  /** The offset of the slot that holds {@code sequence}. */
  long slot(long sequence) {
    return slots + (sequence - 1) % lane.depth() * stride;
  }

  /** The slot of the next sequence, without a division. */
  long after(long slot) {
    return slot + stride == end ? slots : slot + stride;
  }
}
