package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;

/** Shared mappings by address. Unlike a file channel's, an interrupt does not spoil them. */
public final class Mappings {
  private static final MethodHandle OPEN = Libc.link("open", JAVA_INT, 2);
  private static final MethodHandle FTRUNCATE = Libc.link("ftruncate", JAVA_INT, 2);
  private static final MethodHandle MMAP = Libc.link("mmap", JAVA_LONG, 6);
  private static final MethodHandle MUNMAP = Libc.link("munmap", JAVA_INT, 2);
  private static final MethodHandle MADVISE = Libc.link("madvise", JAVA_INT, 3);

  private static final long O_RDWR_AND_CLOEXEC = 2 | 0x80000;
  private static final long READ_AND_WRITE = 3;
  private static final long MAP_SHARED = 1;
  private static final long MADV_REMOVE = 9;

  private Mappings() {}

  public static boolean resize(long descriptor, long bytes) {
    return Downcall.invoke(FTRUNCATE, descriptor, bytes) == 0;
  }

  /** Returns the address, or 0. */
  public static long map(String path, long offset, long bytes) {
    try (Arena arena = Arena.ofConfined()) {
      long file = Downcall.invoke(OPEN, arena.allocateFrom(path).address(), O_RDWR_AND_CLOEXEC);
      if (file < 0) {
        return 0;
      }
      long address = (long) MMAP.invokeExact(0L, bytes, READ_AND_WRITE, MAP_SHARED, file, offset);
      Libc.close(file);
      return address == -1 ? 0 : address;
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** By its {@code last} user, which gives the memory back too. */
  public static void unmap(long address, long bytes, boolean last) {
    if (last) {
      Downcall.invoke(MADVISE, address, bytes, MADV_REMOVE);
    }
    Downcall.invoke(MUNMAP, address, bytes);
  }
}
