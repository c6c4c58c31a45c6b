package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.RmaException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * A device's driver. Its functions are called by address, with words as in {@link Downcall}; those
 * that a function does not take are ignored.
 */
@SuppressWarnings("restricted") // Downcalls are this package's job.
public final class DriverLibrary {
  private static final MethodHandle TEN_WORDS =
      Linker.nativeLinker().downcallHandle(Downcall.describe(JAVA_LONG, 10));

  private final String name;
  private final SymbolLookup symbols;

  private DriverLibrary(String name) {
    this.name = name;
    this.symbols = SymbolLookup.libraryLookup(name, Arena.global());
  }

  /** For good: a driver has threads of its own. */
  public static DriverLibrary load(String name) {
    try {
      return new DriverLibrary(name);
    } catch (IllegalArgumentException e) {
      throw new RmaException(name + " cannot be loaded", e);
    }
  }

  public Entry entry(String function) {
    return new Entry(
        function,
        symbols
            .find(function)
            .orElseThrow(() -> new RmaException(name + " lacks " + function + " and is too old")));
  }

  /** A function. An int that it returns is the low half of the result. */
  public record Entry(String name, MemorySegment address) {
    /** The later words are 0. It allocates nothing. */
    public long call(long a, long b, long c, long d, long e, long f) {
      return call(a, b, c, d, e, f, 0, 0, 0);
    }

    /** Likewise. */
    public long call(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
      try {
        return (long) TEN_WORDS.invokeExact(address, a, b, c, d, e, f, g, h, i, 0L);
      } catch (Throwable thrown) {
        throw Downcall.unchecked(thrown);
      }
    }

    /** The words past the array's end are 0. */
    public long call(long... words) {
      long[] w = Arrays.copyOf(words, 10);
      try {
        return (long)
            TEN_WORDS.invokeExact(
                address, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]);
      } catch (Throwable e) {
        throw Downcall.unchecked(e);
      }
    }

    /** For the one function whose second parameter is a structure. */
    public int callByValue(long first, MemorySegment structure, int flags) {
      MemoryLayout layout =
          MemoryLayout.structLayout(
              MemoryLayout.sequenceLayout(structure.byteSize(), ValueLayout.JAVA_BYTE));
      try {
        return (int)
            Downcall.link(address, FunctionDescriptor.of(JAVA_INT, JAVA_LONG, layout, JAVA_INT))
                .invokeExact(first, structure, flags);
      } catch (Throwable e) {
        throw Downcall.unchecked(e);
      }
    }
  }
}
