package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * A large copy between a caller's native segment and other memory, during which no thread can close
 * the segment's arena. See {@link PinnedTransfer} for how.
 */
public final class PinnedCopy {
  /** From this size the C library's copy is worth its call. */
  public static final long LEAST_BYTES = 128 * 1024;

  /**
   * For a large block the C library bypasses the cache. On AMD, pieces of 128 KiB take seven times
   * as long when the target lies a few bytes further into its page than the source.
   */
  private static final long PIECE_BYTES = 512 * 1024;

  private static final MethodHandle MEMCPY = Libc.link("memcpy", null, 3);
  private static final MethodHandle PINNED =
      Downcall.link(
          Downcall.upcall(MethodHandles.lookup(), "copy", 4),
          Downcall.describe(JAVA_INT, 3).insertArgumentLayouts(0, ADDRESS));

  private PinnedCopy() {}

  /** Copies a whole segment {@code out} to {@code address}, or else in from there. */
  public static void run(boolean out, MemorySegment segment, long address) {
    try {
      if ((int) PINNED.invokeExact(segment, address, segment.byteSize(), out ? 1L : 0L) != 0) {
        throw new StackOverflowError();
      }
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  @SuppressWarnings("unused") // Called through PINNED.
  private static int copy(long segment, long address, long bytes, long out) {
    long from = out != 0 ? segment : address;
    long to = out != 0 ? address : segment;
    try {
      for (long done = 0; done < bytes; done += PIECE_BYTES) {
        MEMCPY.invokeExact(to + done, from + done, Math.min(PIECE_BYTES, bytes - done));
      }
      return 0;
    } catch (Throwable _) {
      return 1; // Only a full stack throws here, and an exception that left would end the JVM.
    }
  }
}
