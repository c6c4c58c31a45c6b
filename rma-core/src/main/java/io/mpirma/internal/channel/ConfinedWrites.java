package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.base.Ranges;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets other threads write what one engine receives into confined arenas. Nothing can hold such an
 * arena open. But its close runs cleanups, and one that is added after a segment was allocated can
 * wait for a write to end. The JDK frees an arena's first allocation before any cleanup, so the
 * arena is also looked at between short pieces.
 */
public final class ConfinedWrites {
  private static final int PIECE_BYTES = 16 * 1024;

  /** A cleanup cannot be removed, so memory gets only one, however often it is used. */
  private final Map<MemorySegment.Scope, Ranges> guarded = new ConcurrentHashMap<>();

  private boolean stopped;

  /** On the thread that owns the segment, before another {@link #write}s to it. */
  @SuppressWarnings({
    "restricted",
    "required.method.not.called"
  }) // The arena only names the scope to add to.
  void protect(MemorySegment segment) {
    MemorySegment.Scope scope = segment.scope();
    Ranges ranges = guarded.computeIfAbsent(scope, _ -> new Ranges());
    long start = segment.address();
    long end = start + Math.max(1, segment.byteSize());
    if (!ranges.overlaps(start, end)) {
      var _ = MemorySegment.NULL.reinterpret(new ScopeOnly(scope), _ -> forget(scope));
      ranges.add(start, end);
    }
  }

  private synchronized void forget(MemorySegment.Scope scope) {
    guarded.remove(scope);
  }

  /** An exception is passing, and will close arenas without waiting for their requests. */
  public synchronized void stop() {
    stopped = true;
  }

  /** Returns false if it could not write all of it. */
  synchronized boolean write(long from, MemorySegment to, long offset, long bytes) {
    for (long done = 0; done < bytes; done += PIECE_BYTES) {
      VarHandle.fullFence(); // A confined arena's state is a plain field of another thread.
      if (stopped || !to.scope().isAlive()) {
        return false;
      }
      MemorySegment.copy(
          ALL, from + done, ALL, to.address() + offset + done, Math.min(PIECE_BYTES, bytes - done));
    }
    return true;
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
