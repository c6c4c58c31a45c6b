package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Nonblocking sends and receives that MPI has not completed, each with what to do when it has. */
public final class InFlight {

  private static final MethodHandle TESTSOME = Downcall.link("MPI_Testsome", 5);

  private final List<Runnable> actions = new ArrayList<>();
  private final BitSet done = new BitSet();
  private final MemorySegment word = Arena.ofAuto().allocate(Long.BYTES, Long.BYTES);
  private MemorySegment handles = MemorySegment.NULL;
  private MemorySegment indices = MemorySegment.NULL;

  public int size() {
    return actions.size();
  }

  /** See {@link Requests#send}. */
  public void send(
      long from, long bytes, long rank, long tag, long comm, boolean synchronous, Runnable then) {
    Requests.send(from, bytes, rank, tag, comm, synchronous, nextHandle());
    actions.add(then);
  }

  /** Receives a message that {@link Probe} has found. */
  public void receive(long to, long bytes, long message, Runnable then) {
    Handles.write(word.address(), message);
    Requests.receiveMatched(to, bytes, word.address(), nextHandle());
    actions.add(then);
  }

  /** Runs the actions of those that are complete, oldest first. Returns whether there were any. */
  public boolean test() {
    if (actions.size() == 1) { // The usual case, and far cheaper in MPI too.
      boolean complete = Requests.test(handle(0), word.address());
      if (complete) {
        actions.removeLast().run();
      }
      return complete;
    }
    int count = actions.isEmpty() ? 0 : testSome();
    if (count <= 0) {
      return false;
    }
    done.clear();
    for (int i = 0; i < count; i++) {
      done.set(indices.getAtIndex(JAVA_INT, i));
    }
    List<Runnable> ready = new ArrayList<>(count);
    int kept = done.nextSetBit(0);
    for (int i = kept; i < actions.size(); i++) {
      if (done.get(i)) {
        ready.add(actions.get(i));
      } else {
        Handles.write(handle(kept), Handles.read(handle(i)));
        actions.set(kept++, actions.get(i));
      }
    }
    actions.subList(kept, actions.size()).clear();
    ready.forEach(Runnable::run);
    return true;
  }

  private int testSome() {
    long size = actions.size();
    long ignore = Handles.STATUSES_IGNORE;
    try {
      ErrorCodes.check(
          (int) TESTSOME.invokeExact(size, handle(0), word.address(), indices.address(), ignore),
          "MPI_Testsome");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
    return word.get(JAVA_INT, 0);
  }

  private long nextHandle() {
    long size = actions.size();
    if (size * Integer.BYTES == indices.byteSize()) {
      long capacity = Math.max(64, 2 * size);
      handles = Arena.ofAuto().allocate(capacity * Handles.BYTES, Long.BYTES).copyFrom(handles);
      indices = Arena.ofAuto().allocate(JAVA_INT, capacity);
    }
    return handle(actions.size());
  }

  private long handle(int index) {
    return handles.address() + (long) index * Handles.BYTES;
  }
}
