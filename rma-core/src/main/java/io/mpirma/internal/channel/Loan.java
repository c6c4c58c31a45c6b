package io.mpirma.internal.channel;

import static io.mpirma.internal.ffi.Memory.ALL;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A caller's segment for the length of a request, whatever becomes of its arena. */
public final class Loan implements ReceiveBuffer {
  /** What is wrong with such a segment, for a message. */
  public static final String CONFINED =
      "a segment of a confined arena, which could be closed while another thread writes to it;"
          + " use Arena.ofShared()";

  // The JDK has a class of scope for each kind of arena, and no other way to ask for the kind.
  private static final Class<?> GLOBAL = Arena.global().scope().getClass();
  private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

  /** What MPI may still use after a failure, and the collector must therefore keep. */
  private static final Queue<MemorySegment> LEAKED = new ConcurrentLinkedQueue<>();

  private static final Thread STRANGER = new Thread(() -> {});

  private final MemorySegment segment;
  private boolean lost;

  /** If the segment {@link #isConfined}, only its own thread may use this. */
  public Loan(MemorySegment segment) {
    this.segment = segment;
  }

  public static boolean isConfined(MemorySegment segment) {
    return !segment.isAccessibleBy(STRANGER);
  }

  /**
   * For a segment that another thread will write. Nothing can hold a confined arena open, so its
   * close would free the memory under that write.
   */
  public static void refuseConfined(String call, MemorySegment segment) {
    if (isConfined(segment)) {
      throw new IllegalArgumentException(call + " was given " + CONFINED);
    }
  }

  public static boolean isFixed(MemorySegment segment) {
    MemorySegment.Scope scope = segment.scope();
    return segment.isNative() && (GLOBAL.isInstance(scope) || AUTOMATIC.isInstance(scope));
  }

  /** A fault in a mapped file is an exception in the JVM's copy, but a crash in MPI's. */
  public static boolean mayGoInPlace(MemorySegment segment) {
    return isFixed(segment) && !segment.isMapped();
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
    return mayGoInPlace(segment) ? segment.address() : 0;
  }

  @Override
  public void read(long offset, long to, long bytes) {
    MemorySegment.copy(segment, offset, ALL, to, bytes);
  }

  @Override
  public void write(long from, long offset, long bytes) {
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
          "the arena of a pending request's segment was closed; open the arena before the engine");
    }
  }

  @Override
  public void end(boolean reusable) {
    if (!reusable && isFixed(segment)) {
      LEAKED.add(segment);
    }
  }
}
