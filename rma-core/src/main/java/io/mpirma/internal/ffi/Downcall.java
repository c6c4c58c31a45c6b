package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import org.checkerframework.checker.nullness.qual.Nullable;

/**
 * An MPI function off the hot path, linked at its first call.
 *
 * <p>Every parameter is declared as a 64-bit word, whether C takes a pointer, a handle of either
 * width or an int: on 64-bit little-endian Linux each has a whole register or stack slot anyway.
 * Declaring an int on the stack costs 10 ns a call, because the JVM's stub loads it as 64 bits just
 * after storing it as 32.
 */
final class Downcall {
  private final String name;
  private final int words;
  private volatile @Nullable MethodHandle spreader;

  Downcall(String name, int words) {
    this.name = name;
    this.words = words;
  }

  /** Links an MPI function for a {@code static final} field, where the JIT can inline it. */
  static MethodHandle link(String name, int words) {
    return link(MpiLibrary.loaded().function(name), JAVA_INT, words);
  }

  static MethodHandle link(MemorySegment function, @Nullable MemoryLayout result, int words) {
    return link(function, describe(result, padded(words)));
  }

  /** Never {@code critical}: a call that waits for a peer would then stop every thread. */
  @SuppressWarnings("restricted") // Downcalls are this package's job.
  static MethodHandle link(MemorySegment function, FunctionDescriptor type) {
    return Linker.nativeLinker().downcallHandle(function, type);
  }

  /**
   * A function of one word gains an ignored second one, because {@code invokeExact} with one
   * primitive argument crashes the Checker Framework.
   */
  private static int padded(int words) {
    return words == 1 ? 2 : words;
  }

  /** A C function pointer, never freed, to a static method that returns an int. */
  @SuppressWarnings("restricted") // MPI calls back through function pointers.
  static MemorySegment upcall(MethodHandles.Lookup owner, String method, int words) {
    FunctionDescriptor descriptor = describe(JAVA_INT, words);
    try {
      MethodHandle target =
          owner.findStatic(owner.lookupClass(), method, descriptor.toMethodType());
      return Linker.nativeLinker().upcallStub(target, descriptor, Arena.global());
    } catch (ReflectiveOperationException e) {
      throw unchecked(e);
    }
  }

  static FunctionDescriptor describe(@Nullable MemoryLayout result, int words) {
    MemoryLayout[] parameters = new MemoryLayout[words];
    Arrays.fill(parameters, JAVA_LONG);
    return result == null
        ? FunctionDescriptor.ofVoid(parameters)
        : FunctionDescriptor.of(result, parameters);
  }

  /** Calls a linked function of {@code long} parameters that returns an int or nothing. */
  static int invoke(MethodHandle function, long... arguments) {
    return invokeSpread(spread(function), function.type().parameterCount(), arguments);
  }

  private static MethodHandle spread(MethodHandle function) {
    MethodHandle spreader = function.asSpreader(long[].class, function.type().parameterCount());
    return MethodHandles.dropArguments(spreader, 1, long.class)
        .asType(MethodType.methodType(int.class, long[].class, long.class));
  }

  private static int invokeSpread(MethodHandle spreader, int count, long[] arguments) {
    try {
      return (int) spreader.invokeExact(Arrays.copyOf(arguments, count), 0L);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** A method handle declares {@code Throwable}; a downcall throws nothing checked. */
  static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) {
      throw error;
    }
    return thrown instanceof RuntimeException failure ? failure : new IllegalStateException(thrown);
  }

  /** Calls the function and returns its error code. */
  int attempt(long... arguments) {
    MethodHandle handle = spreader;
    if (handle == null) {
      handle = spread(link(name, words));
      spreader = handle;
    }
    return invokeSpread(handle, padded(words), arguments);
  }

  void call(long... arguments) {
    ErrorCodes.check(attempt(arguments), name);
  }

  /** Calls a function whose last parameter, left out here, receives an int. */
  int intResult(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      return Memory.ALL.get(JAVA_INT, callInto(arena, arguments));
    }
  }

  /** Calls a function whose last parameter, left out here, receives a handle. */
  long handleResult(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      return Handles.read(callInto(arena, arguments));
    }
  }

  /** Calls a function that takes only a pointer to a handle. */
  void free(long handle) {
    try (Arena arena = Arena.ofConfined()) {
      long kind = arena.allocate(JAVA_LONG).address();
      Handles.write(kind, handle);
      call(kind);
    }
  }

  /** Calls a function whose last two parameters, left out here, receive a text and its length. */
  String textResult(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(MpiLibrary.LONGEST_TEXT);
      callInto(arena, append(arguments, text.address()));
      return text.getString(0).strip();
    }
  }

  /** Calls {@code MPI_*_get_attr} for a predefined attribute whose value is an int. */
  int attribute(long object, long key) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(JAVA_LONG);
      if (intResult(object, key, value.address()) == 0) {
        throw new IllegalStateException(name + " lacks the predefined attribute " + key);
      }
      return Memory.ALL.get(JAVA_INT, value.get(JAVA_LONG, 0));
    }
  }

  private long callInto(Arena arena, long[] arguments) {
    long result = arena.allocate(JAVA_LONG).address();
    call(append(arguments, result));
    return result;
  }

  private static long[] append(long[] arguments, long last) {
    long[] all = Arrays.copyOf(arguments, arguments.length + 1);
    all[arguments.length] = last;
    return all;
  }
}
