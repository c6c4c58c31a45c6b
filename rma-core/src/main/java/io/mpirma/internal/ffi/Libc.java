package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.MpiException;
import io.mpirma.RmaException;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * The few services of the C library that Java lacks. Numbers are Linux's. Only what every C library
 * has is linked before it is used.
 */
public final class Libc {
  private static final long PAGE = Downcall.invoke(link("getpagesize", JAVA_INT, 0));
  private static final MethodHandle MADVISE = link("madvise", JAVA_INT, 3);
  private static final MethodHandle SIGACTION = link("sigaction", JAVA_INT, 3);

  private static final MethodHandle OPEN = link("open", JAVA_INT, 2);
  private static final MethodHandle IOCTL = link("ioctl", JAVA_INT, 3);
  private static final MethodHandle CLOSE = link("close", JAVA_INT, 1);
  private static final MethodHandle DLSYM = link("dlsym", JAVA_LONG, 2);
  private static final long RTLD_DEFAULT = 0;
  private static final long RTLD_LAZY_AND_GLOBAL = 0x101;
  private static final int MFD_CLOEXEC = 1;
  private static final int O_CLOEXEC = 0x80000;
  private static final long PROCMAP_QUERY = 0xc0686611L;
  private static final int PROCMAP_WRITABLE_AND_SHARED = 2 | 8;
  private static final int MADV_POPULATE_WRITE = 23;

  /** Larger than {@code struct sigaction}, whose first member is the handler. */
  private static final int SIGACTION_BYTES = 256;

  private Libc() {}

  static MethodHandle link(String name, @Nullable MemoryLayout result, int words) {
    return Downcall.link(symbol(name), result, words);
  }

  static MemorySegment symbol(String name) {
    return find(name)
        .orElseThrow(
            () ->
                new MpiException(
                    "this system's C library lacks " + name + "; mpi-rma needs glibc"));
  }

  private static Optional<MemorySegment> find(String name) {
    return Linker.nativeLinker().defaultLookup().find(name);
  }

  /** Adds a library's symbols to the process's, after those that are there. */
  static void makeGlobal(String library) {
    try (Arena arena = Arena.ofConfined()) {
      Downcall.invoke(
          link("dlopen", null, 2), arena.allocateFrom(library).address(), RTLD_LAZY_AND_GLOBAL);
    }
  }

  /** The definition that C code gets: the program's, then a preloaded one, then a library's. */
  static Optional<MemorySegment> processSymbol(String name) {
    try (Arena arena = Arena.ofConfined()) {
      long address = (long) DLSYM.invokeExact(RTLD_DEFAULT, arena.allocateFrom(name).address());
      return address == 0 ? Optional.empty() : Optional.of(MemorySegment.ofAddress(address));
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** Sets a variable for native code, unless it has a value. Returns whether it had none. */
  public static boolean setEnvironmentDefault(String name, String value) {
    try (Arena arena = Arena.ofConfined()) {
      long key = arena.allocateFrom(name).address();
      long text = arena.allocateFrom(value).address();
      return (long) link("getenv", JAVA_LONG, 1).invokeExact(key, 0L) == 0
          && Downcall.invoke(link("setenv", JAVA_INT, 3), key, text, 0) == 0;
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  /** The action installed for a signal, as an opaque block. */
  public static MemorySegment signalAction(int signal) {
    MemorySegment action = Arena.ofAuto().allocate(SIGACTION_BYTES, Long.BYTES);
    Downcall.invoke(SIGACTION, signal, 0, action.address());
    return action;
  }

  /** Installs a saved action unless its handler is still in place. Returns whether it did. */
  public static boolean restoreSignalAction(int signal, MemorySegment action) {
    try {
      return signalAction(signal).get(JAVA_LONG, 0) != action.get(JAVA_LONG, 0)
          && Downcall.invoke(SIGACTION, signal, action.address(), 0) == 0;
    } finally {
      Reference.reachabilityFence(action);
    }
  }

  /** Calls {@code void name(void)} of a library that the process has loaded, if there is one. */
  public static boolean callIfLoaded(String libraryPrefix, String name) {
    Optional<MemorySegment> function =
        LibrarySearch.mapped(libraryPrefix)
            .findFirst()
            .flatMap(path -> MpiLibrary.symbolsOf(path).find(name));
    function.ifPresent(found -> Downcall.invoke(Downcall.link(found, null, 0)));
    return function.isPresent();
  }

  /**
   * Backs a mapping with memory now. Returns false where touching it would raise {@code SIGBUS}.
   */
  public static boolean populate(long address, long bytes) {
    long start = address & -PAGE;
    // A kernel before 5.14 refuses the advice at any length, which says nothing about the memory.
    return Downcall.invoke(MADVISE, start, address + bytes - start, MADV_POPULATE_WRITE) == 0
        || Downcall.invoke(MADVISE, start, 0, MADV_POPULATE_WRITE) != 0;
  }

  /** Returns the descriptor of an empty file in memory, or -1, as always before glibc 2.27. */
  public static int createMemoryFile(String name) {
    Optional<MemorySegment> function = find("memfd_create");
    if (function.isEmpty()) {
      return -1;
    }
    try (Arena arena = Arena.ofConfined()) {
      return Downcall.invoke(
          Downcall.link(function.get(), JAVA_INT, 2),
          arena.allocateFrom(name).address(),
          MFD_CLOEXEC);
    }
  }

  /** Returns a {@code FILE *} that no child process inherits, or 0. */
  static long openStream(String path, String mode) {
    try (Arena arena = Arena.ofConfined()) {
      return (long)
          link("fopen", JAVA_LONG, 2)
              .invokeExact(
                  arena.allocateFrom(path).address(), arena.allocateFrom(mode + "e").address());
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  public static void close(long descriptor) {
    Downcall.invoke(CLOSE, descriptor);
  }

  /**
   * The start, end, device, inode and offset of the writable shared mapping at an address. Empty if
   * there is none, and before Linux 6.11.
   */
  public static long[] querySharedMapping(long address) {
    try (Arena arena = Arena.ofConfined()) {
      long[] words = Arrays.copyOf(new long[] {104, PROCMAP_WRITABLE_AND_SHARED, address}, 13);
      MemorySegment query = arena.allocateFrom(JAVA_LONG, words); // struct procmap_query
      int file = Downcall.invoke(OPEN, arena.allocateFrom("/proc/self/maps").address(), O_CLOEXEC);
      int code = Downcall.invoke(IOCTL, file, PROCMAP_QUERY, query.address());
      Downcall.invoke(CLOSE, file);
      words = query.toArray(JAVA_LONG);
      return code == 0
          ? new long[] {words[3], words[4], words[9], words[8], words[7]}
          : new long[0];
    }
  }

  /** The word at an address that may be junk; empty if it cannot be read. */
  public static OptionalLong wordAt(long address) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment pipe = arena.allocate(JAVA_INT, 2);
      if (Downcall.invoke(link("pipe", JAVA_INT, 1), pipe.address()) != 0) {
        throw new RmaException("this process is out of file descriptors");
      }
      int written =
          Downcall.invoke(
              link("write", JAVA_INT, 3), pipe.getAtIndex(JAVA_INT, 1), address, Long.BYTES);
      IntStream.of(pipe.toArray(JAVA_INT)).forEach(Libc::close);
      return written == Long.BYTES
          ? OptionalLong.of(Memory.ALL.get(ValueLayout.JAVA_LONG_UNALIGNED, address))
          : OptionalLong.empty();
    }
  }
}
