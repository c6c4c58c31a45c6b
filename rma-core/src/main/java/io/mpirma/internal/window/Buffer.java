package io.mpirma.internal.window;

import static io.mpirma.internal.ffi.Memory.ALL;

import io.mpirma.internal.channel.Loan;
import io.mpirma.internal.ffi.Memory;
import java.lang.foreign.MemorySegment;

/**
 * The native memory behind a caller's data while MPI, or another thread, works on it. Heap memory
 * can move and an arena can be closed, so only a native segment that neither can happen to is used
 * in place. Anything else passes through a copy.
 */
public final class Buffer {
  private final MemorySegment data;
  private final Loan loan;
  private final boolean inPlace;
  private long copy;

  public Buffer(MemorySegment data, boolean mayLend) {
    this.data = data;
    this.loan = new Loan(data);
    this.inPlace = mayLend && Loan.isFixed(data);
  }

  long bytes() {
    return data.byteSize();
  }

  /** The bytes that count towards an engine's limit: those of a copy. */
  public long cost() {
    return inPlace ? 0 : bytes();
  }

  boolean isOnHeap() {
    return !data.isNative();
  }

  /** On the caller's thread: takes a snapshot, unless the memory is used in place. */
  public void copyIn() {
    if (!inPlace) {
      try {
        loan.read(0, address(), bytes());
      } catch (RuntimeException | Error e) {
        release(true);
        throw e;
      }
    }
  }

  public MemorySegment segment() {
    return inPlace ? data : ALL.asSlice(address(), bytes());
  }

  long address() {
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
      loan.write(copy, 0, bytes());
      loan.requireAlive();
    }
  }

  /** With {@code reusable} false, MPI may still use the memory, which then leaks. */
  public void release(boolean reusable) {
    loan.end(reusable);
    if (reusable && copy != 0) {
      Memory.free(copy);
      copy = 0;
    }
  }
}
