package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Native memory by address. */
@SuppressWarnings("restricted") // Giving a size to MPI's addresses is this class's job.
public final class Memory {
  /** The whole address space: an address is an offset into it. */
  public static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private static final MethodHandle MALLOC = Libc.link("malloc", JAVA_LONG, 1);
  private static final MethodHandle FREE = Libc.link("free", null, 1);

  private static final MethodHandle MEMCPY =
      Downcall.link(Libc.symbol("memcpy"), FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, JAVA_LONG));

  private Memory() {}

  /** The C library's copy out of, or into, a native segment, whose arena stays open meanwhile. */
  public static void copy(boolean out, MemorySegment segment, long at, long address, long bytes) {
    MemorySegment part = segment.asSlice(at);
    MemorySegment other = MemorySegment.ofAddress(address);
    MemorySegment from = out ? part : other;
    MemorySegment to = out ? other : part;
    try {
      MEMCPY.invokeExact(to, from, bytes);
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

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
