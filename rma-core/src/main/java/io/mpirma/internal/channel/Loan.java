package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A caller's segment for the length of a request, whatever becomes of its arena. */
public final class Loan implements Lent {
  // The JDK has a class of scope for each kind of arena, and no other way to ask for the kind.
  private static final Class<?> GLOBAL = Arena.global().scope().getClass();
  private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

  /** What MPI may still use after a failure, and the collector must therefore keep. */
  private static final Queue<MemorySegment> LEAKED = new ConcurrentLinkedQueue<>();

  private static final Thread STRANGER = new Thread(() -> {});

  private final MemorySegment segment;
  private final ConfinedWrites confined;
  private boolean lost;

  /**
   * On a thread that may use the segment. Unless its memory {@link #isFixed}, only that thread may
   * read it.
   */
  public Loan(MemorySegment segment, ConfinedWrites confined) {
    this.segment = segment;
    this.confined = confined;
    if (!segment.isAccessibleBy(STRANGER)) {
      confined.protect(segment);
    }
  }

  public static boolean isFixed(MemorySegment segment) {
    MemorySegment.Scope scope = segment.scope();
    return segment.isNative() && (GLOBAL.isInstance(scope) || AUTOMATIC.isInstance(scope));
  }

  /** The checks on a caller's segment that the JDK would make, had it not been used by address. */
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

  @Override
  public long bytes() {
    return segment.byteSize();
  }

  @Override
  public long fixedAddress() {
    return isFixed(segment) ? segment.address() : 0;
  }

  @Override
  public void read(long offset, long to, long bytes) {
    MemorySegment.copy(segment, offset, ALL, to, bytes);
  }

  @Override
  public void write(long from, long offset, long bytes) {
    if (!segment.isAccessibleBy(Thread.currentThread())) {
      lost |= !confined.write(from, segment, offset, bytes);
      return;
    }
    try {
      MemorySegment.copy(ALL, from, segment, offset, bytes);
    } catch (IllegalStateException _) {
      lost = true;
    }
  }

  @Override
  public void requireAlive() {
    if (lost || !segment.scope().isAlive()) {
      throw new IllegalStateException(
          "the arena of a pending request's segment was closed, or an exception closed its engine;"
              + " open the arena before the engine");
    }
  }

  @Override
  public void end(boolean reusable) {
    if (!reusable && isFixed(segment)) {
      LEAKED.add(segment);
    }
  }
}
