package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.ADDRESS;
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
 * <p>A signature has one letter for each parameter: {@code i} an int, {@code l} a pointer or {@code
 * MPI_Aint}, {@code h} a handle of the loaded ABI. Java passes each as a {@code long}. {@code s} is
 * a segment, which the JDK keeps open during the call. A function of one parameter gains an ignored
 * second one from {@link #link}, because {@code invokeExact} with one primitive argument crashes
 * the Checker Framework.
 */
final class Downcall {
  private final String name;
  private final String signature;
  private volatile @Nullable MethodHandle spreader;

  Downcall(String name, String signature) {
    this.name = name;
    this.signature = signature;
  }

  /** Links an MPI function for a {@code static final} field, where the JIT can inline it. */
  static MethodHandle link(String name, String signature, Linker.Option... options) {
    return link(MpiLibrary.loaded().function(name), JAVA_INT, signature, options);
  }

  @SuppressWarnings("restricted") // Downcalls are this package's job.
  static MethodHandle link(
      MemorySegment function,
      @Nullable MemoryLayout result,
      String signature,
      Linker.Option... options) {
    MethodHandle exact =
        Linker.nativeLinker().downcallHandle(function, describe(result, signature), options);
    MethodType type = exact.type();
    for (int i = 0; i < signature.length(); i++) {
      if (signature.charAt(i) != 's') {
        type = type.changeParameterType(i, long.class);
      }
    }
    MethodHandle cast = MethodHandles.explicitCastArguments(exact, type);
    return signature.length() == 1 ? MethodHandles.dropArguments(cast, 1, long.class) : cast;
  }

  /** A C function pointer, never freed, to a static method that returns an int. */
  @SuppressWarnings("restricted") // MPI calls back through function pointers.
  static MemorySegment upcall(MethodHandles.Lookup owner, String method, String signature) {
    FunctionDescriptor descriptor = describe(JAVA_INT, signature);
    try {
      MethodHandle target =
          owner.findStatic(owner.lookupClass(), method, descriptor.toMethodType());
      return Linker.nativeLinker().upcallStub(target, descriptor, Arena.global());
    } catch (ReflectiveOperationException e) {
      throw unchecked(e);
    }
  }

  private static FunctionDescriptor describe(@Nullable MemoryLayout result, String signature) {
    MemoryLayout[] parameters = new MemoryLayout[signature.length()];
    Arrays.setAll(
        parameters,
        i ->
            switch (signature.charAt(i)) {
              case 'i' -> JAVA_INT;
              case 'l' -> JAVA_LONG;
              case 'h' -> Handles.BYTES == Integer.BYTES ? JAVA_INT : JAVA_LONG;
              case 's' -> ADDRESS;
              default -> throw new IllegalArgumentException(signature);
            });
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
      handle = spread(link(name, signature));
      spreader = handle;
    }
    return invokeSpread(handle, signature.length() == 1 ? 2 : signature.length(), arguments);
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
      long cell = arena.allocate(JAVA_LONG).address();
      Handles.write(cell, handle);
      call(cell);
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
