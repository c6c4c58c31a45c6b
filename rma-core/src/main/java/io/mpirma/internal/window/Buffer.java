package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * The native memory behind a caller's data while MPI, or another thread, moves it. Heap memory can
 * move and an arena can be closed, so only a native segment that neither can happen to is used in
 * place. Anything else passes through a copy.
 */
public final class Buffer {
  // The JDK has a class of scope for each kind of arena, and no other way to ask for the kind.
  private static final Class<?> GLOBAL = Arena.global().scope().getClass();
  private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

  /** What MPI may still use after a failure, and the collector must therefore keep. */
  private static final Queue<MemorySegment> LEAKED = new ConcurrentLinkedQueue<>();

  private final MemorySegment data;
  private final boolean inPlace;
  private long copy;

  public Buffer(MemorySegment data) {
    this(data, true);
  }

  Buffer(MemorySegment data, boolean mayLend) {
    MemorySegment.Scope scope = data.scope();
    this.data = data;
    this.inPlace =
        mayLend && data.isNative() && (GLOBAL.isInstance(scope) || AUTOMATIC.isInstance(scope));
  }

  /**
   * The checks on a caller's segment that the JDK would make, had MPI not been given its address.
   */
  public static void check(String call, MemorySegment segment, boolean written) {
    if (written && segment.isReadOnly()) {
      throw new IllegalArgumentException(call + " writes to its segment, which is read-only");
    }
    if (!segment.scope().isAlive()) {
      throw new IllegalStateException(call + " was given a segment whose arena is closed");
    }
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException(call + " was given a segment confined to another thread");
    }
  }

  public long bytes() {
    return data.byteSize();
  }

  /** The bytes that count towards an engine's limit: those of heap memory. */
  public long cost() {
    return data.isNative() ? 0 : bytes();
  }

  /** On the caller's thread: takes a snapshot, unless the memory is used in place. */
  public void copyIn() {
    if (!inPlace) {
      try {
        MemorySegment.copy(data, 0, ALL, address(), bytes());
      } catch (RuntimeException | Error e) {
        release(true);
        throw e;
      }
    }
  }

  public long address() {
    if (inPlace) {
      return data.address();
    }
    if (copy == 0) {
      copy = Memory.allocate(bytes());
    }
    return copy;
  }

  /** Brings what was written at {@link #address} to the caller. Throws if its arena is closed. */
  public void copyOut() {
    if (copy != 0) {
      deliver(copy, data, bytes());
    }
  }

  /** Writes to the start of a caller's segment from any thread. Throws if its arena is closed. */
  public static void deliver(long from, MemorySegment to, long bytes) {
    requireAlive(to);
    if (to.isAccessibleBy(Thread.currentThread())) {
      MemorySegment.copy(ALL, from, to, 0, bytes);
    } else if (!ConfinedGuard.write(from, to, bytes)) {
      throw closed();
    }
  }

  public static void requireAlive(MemorySegment segment) {
    VarHandle.fullFence(); // A confined arena's state is a plain field of another thread.
    if (!segment.scope().isAlive()) {
      throw closed();
    }
  }

  private static IllegalStateException closed() {
    return new IllegalStateException(
        "the arena of a pending request's segment was closed; open it before the engine");
  }

  /** With {@code reusable} false, MPI may still use the memory, which then leaks. */
  public void release(boolean reusable) {
    if (!reusable && inPlace) {
      LEAKED.add(data);
    } else if (reusable && copy != 0) {
      Memory.free(copy);
      copy = 0;
    }
  }
}
