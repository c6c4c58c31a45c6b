package io.mpirma.examples.bench;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.mpirma.Communicator;
import io.mpirma.Reduction;
import io.mpirma.examples.Refusal;
import io.mpirma.examples.bench.RivalWindow.Operation;
import io.mpirma.internal.job.MpiRuntime;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.checkerframework.checker.nullness.qual.Nullable;

/** {@code baseline.c}, compiled with {@code mpicc} and loaded into this process. */
@SuppressWarnings("restricted") // Calling C is this class's job.
final class Baseline {
  private static final MethodHandle CALL =
      Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_LONG, ADDRESS));

  private final SymbolLookup functions;
  private final long comm;

  /** Collective. */
  Baseline(Communicator world) {
    String compiler = System.getenv().getOrDefault("MPICC", "mpicc");
    SymbolLookup loaded = compile(compiler);
    boolean failed = world.allReduce(loaded == null ? 1 : 0, Reduction.OR) > 0;
    if (failed || loaded == null) {
      throw new Refusal(
          "the C baseline did not compile with "
              + compiler
              + " on every host; install MPI's development files and a C compiler (on Debian:"
              + " libopenmpi-dev and gcc), or name this MPI's compiler in MPICC");
    }
    this.functions = loaded;
    this.comm = world.handle();
  }

  long comm() {
    return comm;
  }

  /** A C program has no progress thread, so ours is kept out of MPI meanwhile. */
  long call(String function, long... arguments) {
    MpiRuntime.running().network().enter();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment words = arena.allocateFrom(JAVA_LONG, arguments);
      return (long) CALL.invokeExact(functions.findOrThrow(function), words);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    } finally {
      MpiRuntime.running().network().leave();
    }
  }

  /** Collective. */
  CWindow allocate(long bytes, boolean shared) {
    return new CWindow(this, call("window_open", comm, (bytes + 63) & -64, shared ? 1 : 0));
  }

  /** A window that only C uses. */
  record CWindow(Baseline c, long handle) implements RivalWindow {
    @Override
    @SuppressWarnings("EnumOrdinal") // The C file numbers them alike.
    public void repeat(Operation operation, ByteBuffer local, int bytes, int times) {
      long address = MemorySegment.ofBuffer(local).address();
      c.call("window_repeat", handle, operation.ordinal(), address, bytes, times);
    }

    /** On a shared window: the same with a load, a store or a CPU atomic of 8 bytes. */
    @SuppressWarnings("EnumOrdinal") // The C file numbers them alike.
    void repeatBare(Operation operation, int times) {
      c.call("bare_repeat", handle, operation.ordinal(), times);
    }

    @Override
    public void close() {
      c.call("window_close", handle);
    }
  }

  private static @Nullable SymbolLookup compile(String compiler) {
    try (InputStream text = Baseline.class.getResourceAsStream("baseline.c")) {
      Path folder = Files.createTempDirectory("mpi-rma-baseline");
      Path source = folder.resolve("baseline.c");
      Path library = folder.resolve("baseline.so");
      try {
        if (text == null) {
          throw new IllegalStateException("baseline.c is not in the jar");
        }
        Files.copy(text, source);
        Process process =
            new ProcessBuilder(
                    compiler,
                    "-O3",
                    "-march=native",
                    "-shared",
                    "-fPIC",
                    "-o",
                    "" + library,
                    "" + source)
                .inheritIO()
                .start();
        return process.waitFor() == 0 ? SymbolLookup.libraryLookup(library, Arena.global()) : null;
      } finally {
        Files.deleteIfExists(library);
        Files.deleteIfExists(source);
        Files.delete(folder);
      }
    } catch (IOException | InterruptedException _) {
      return null;
    }
  }
}
