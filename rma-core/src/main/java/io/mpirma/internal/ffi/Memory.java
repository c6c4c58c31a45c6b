package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Native memory by address. */
@SuppressWarnings("restricted") // Giving a size to MPI's addresses is this class's job.
public final class Memory {
  /** The whole address space: an address is an offset into it. */
  public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private static final MethodHandle MALLOC = Libc.link("malloc", JAVA_LONG, 1);
  private static final MethodHandle FREE = Libc.link("free", null, 1);

  private Memory() {}

  /** The whole address space, for as long as {@code arena} is open. */
  public static MemorySegment all(Arena arena) {
    return ALL.reinterpret(arena, _ -> {});
  }

  /** Uninitialised memory that, unlike an arena's, costs no handshake to {@link #free}. */
  public static long allocate(long bytes) {
    long address;
    try {
      address = (long) MALLOC.invokeExact(Math.max(bytes, 1), 0L);
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
    if (address == 0) {
      throw new OutOfMemoryError("cannot allocate " + bytes + " bytes of native memory");
    }
    return address;
  }

  public static void free(long address) {
    try {
      FREE.invokeExact(address, 0L);
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }
}
