package io.mpirma.internal.device;

import static io.mpirma.internal.ffi.Memory.ALL;

import java.lang.foreign.MemorySegment;

/**
 * Two pinned buffers, each with a stream, for one transfer that goes from front to back. The device
 * works on one while the CPU works on the other.
 */
final class Staging {
  static final int BUFFER_BYTES = 512 * 1024;

  private final Driver driver;
  private final long[] streams;
  private final boolean[] busy = new boolean[2];
  private final long pinned;

  /** The buffer that the CPU has, and the range of the block that it holds. */
  private int turn;

  private long start;
  private long end;

  /** The block that this range has yet to be written to, or 0. */
  private long unwritten;

  Staging(Driver driver) {
    this.driver = driver;
    this.pinned = driver.pin(2L * BUFFER_BYTES);
    this.streams = new long[] {driver.newStream(), driver.newStream()};
  }

  /** For a copy that needs no buffer. */
  long stream() {
    return streamOf(0);
  }

  private long streamOf(int buffer) {
    busy[buffer] = true;
    return streams[buffer];
  }

  private long address(int buffer) {
    return pinned + (long) buffer * BUFFER_BYTES;
  }

  private void await(int buffer) {
    if (busy[buffer]) {
      driver.await(streams[buffer]);
      busy[buffer] = false;
    }
  }

  /** Reads on from where the last call ended, and ahead as far as {@code limit}. */
  void read(long handle, long offset, long limit, MemorySegment to, long toOffset, long bytes) {
    for (long done = 0; done < bytes; ) {
      long at = offset + done;
      if (at >= end) {
        if (end == 0) {
          fetch(1 - turn, handle, at, limit);
        }
        start = at;
        end = Math.min(limit, at + BUFFER_BYTES);
        fetch(turn, handle, end, limit);
        turn = 1 - turn;
        await(turn);
      }
      long piece = Math.min(bytes - done, end - at);
      MemorySegment.copy(ALL, address(turn) + at - start, to, toOffset + done, piece);
      done += piece;
    }
  }

  private void fetch(int buffer, long handle, long at, long limit) {
    if (at < limit) {
      driver.read(
          streamOf(buffer), handle, at, address(buffer), Math.min(limit - at, BUFFER_BYTES));
    }
  }

  /** Writes on from where the last call ended. */
  void write(MemorySegment from, long fromOffset, long handle, long offset, long bytes) {
    for (long done = 0; done < bytes; ) {
      if (unwritten == 0) {
        await(turn);
        unwritten = handle;
        start = offset + done;
        end = start;
      }
      long piece = Math.min(bytes - done, BUFFER_BYTES - (end - start));
      MemorySegment.copy(from, fromOffset + done, ALL, address(turn) + end - start, piece);
      end += piece;
      done += piece;
      if (end - start == BUFFER_BYTES) {
        writeOut();
      }
    }
  }

  /** Forgets what {@link #write} has taken, and has not yet given to the device. */
  void dropUnwritten() {
    unwritten = 0;
  }

  private void writeOut() {
    long handle = unwritten;
    unwritten = 0;
    if (handle != 0 && end > start) {
      driver.write(streamOf(turn), address(turn), handle, start, end - start);
      turn = 1 - turn;
    }
  }

  /**
   * Ends the transfer, and waits for its copies. A buffer whose wait has failed stays busy, so the
   * next transfer waits for it again before the CPU touches it.
   */
  void finish() {
    try {
      writeOut();
    } finally {
      end = 0;
      try {
        await(0);
      } finally {
        await(1); // Also after an error, since the memory may be freed next.
      }
    }
  }
}
