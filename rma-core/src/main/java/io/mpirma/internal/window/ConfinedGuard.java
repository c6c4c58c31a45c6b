package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.base.Ranges;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets another thread write to a confined arena's memory. Nothing can hold such an arena open, but
 * its close runs cleanups, the newest first. So one that is added after a segment was allocated can
 * wait for a write to end before the segment is freed.
 */
public final class ConfinedGuard {
  private static final Thread STRANGER = new Thread(() -> {});
  private static final Map<MemorySegment.Scope, ConfinedGuard> OPEN = new ConcurrentHashMap<>();

  /**
   * A cleanup cannot be removed, so memory gets only one, however often it is used. Only the
   * arena's thread uses this.
   */
  private final Ranges guarded = new Ranges();

  private boolean closed;

  private ConfinedGuard() {}

  /** On the thread that may use the segment, before another {@link #write}s to it. */
  @SuppressWarnings({
    "restricted",
    "required.method.not.called"
  }) // The arena only names the scope to add to.
  public static void protect(MemorySegment segment) {
    if (segment.isAccessibleBy(STRANGER)) {
      return;
    }
    MemorySegment.Scope scope = segment.scope();
    ConfinedGuard guard = OPEN.computeIfAbsent(scope, _ -> new ConfinedGuard());
    long start = segment.address();
    long end = start + Math.max(1, segment.byteSize());
    if (!guard.guarded.overlaps(start, end)) {
      var _ = MemorySegment.NULL.reinterpret(new ScopeOnly(scope), _ -> guard.close(scope));
    }
    guard.guarded.add(start, end);
  }

  private synchronized void close(MemorySegment.Scope scope) {
    closed = true;
    OPEN.remove(scope);
  }

  /** Returns false, having written nothing, if the arena has been closed. */
  static boolean write(long from, MemorySegment to, long bytes) {
    ConfinedGuard guard = OPEN.get(to.scope());
    return guard != null && guard.copy(from, to.address(), bytes);
  }

  private synchronized boolean copy(long from, long to, long bytes) {
    if (!closed) {
      MemorySegment.copy(ALL, from, ALL, to, bytes);
    }
    return !closed;
  }

  private record ScopeOnly(MemorySegment.Scope scope) implements Arena {
    @Override
    public MemorySegment allocate(long bytes, long alignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {
      throw new UnsupportedOperationException();
    }
  }
}
