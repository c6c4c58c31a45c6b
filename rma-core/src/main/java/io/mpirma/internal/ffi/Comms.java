package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.function.Supplier;

/** MPI's calls on communicators. Each one made here returns its errors instead of aborting. */
public final class Comms {
  private static final Downcall RANK = new Downcall("MPI_Comm_rank", 2);
  private static final Downcall SIZE = new Downcall("MPI_Comm_size", 2);
  private static final Downcall TEST_INTER = new Downcall("MPI_Comm_test_inter", 2);
  private static final Downcall DUP = new Downcall("MPI_Comm_dup", 2);
  private static final Downcall MERGE = new Downcall("MPI_Intercomm_merge", 3);
  private static final Downcall SPLIT = new Downcall("MPI_Comm_split", 4);
  private static final Downcall SPLIT_TYPE = new Downcall("MPI_Comm_split_type", 5);
  private static final Downcall FREE = new Downcall("MPI_Comm_free", 1);
  private static final Downcall SET_ERRHANDLER = new Downcall("MPI_Comm_set_errhandler", 2);
  private static final Downcall GET_ERRHANDLER = new Downcall("MPI_Comm_get_errhandler", 2);
  private static final Downcall FREE_ERRHANDLER = new Downcall("MPI_Errhandler_free", 1);
  private static final Downcall GET_ATTR = new Downcall("MPI_Comm_get_attr", 4);
  private static final Downcall BARRIER = new Downcall("MPI_Barrier", 1);
  private static final Downcall ABORT = new Downcall("MPI_Abort", 2);

  private static final Downcall ALL_GATHER = new Downcall("MPI_Allgather", 7);

  /** Open MPI numbers its live communicators from 0, reusing the lowest free number. */
  private static final int OPEN_MPI_MOST_COMMUNICATORS = 1 << 16;

  private Comms() {}

  public static int rank(long comm) {
    return RANK.intResult(comm);
  }

  public static int size(long comm) {
    return SIZE.intResult(comm);
  }

  public static boolean isInter(long comm) {
    return TEST_INTER.intResult(comm) != 0;
  }

  public static int largestTag() {
    return GET_ATTR.attribute(Handles.WORLD, Handles.constant("MPI_TAG_UB"));
  }

  public static long duplicate(long comm) {
    return returningErrors(DUP.handleResult(comm));
  }

  /** Runs {@code calls} on a communicator of the program, whose errors would otherwise abort. */
  public static <R> R withErrorsReturned(long comm, Supplier<R> calls) {
    long handler = GET_ERRHANDLER.handleResult(comm);
    try {
      returningErrors(comm);
      return calls.get();
    } finally {
      SET_ERRHANDLER.call(comm, handler);
      FREE_ERRHANDLER.free(handler);
    }
  }

  public static long merge(long intercomm) {
    return returningErrors(MERGE.handleResult(intercomm, 0));
  }

  public static long split(long comm, int color, int key) {
    return returningErrors(SPLIT.handleResult(comm, color, key));
  }

  public static long splitByHost(long comm) {
    long shared = Handles.constant("MPI_COMM_TYPE_SHARED");
    return returningErrors(SPLIT_TYPE.handleResult(comm, shared, 0, Handles.INFO_NULL));
  }

  /** Collective and blocking. A number that only the ranks of this host get. */
  public static long hostId(long comm) {
    long host = splitByHost(comm);
    long first = allGather(host, rank(comm))[0];
    free(host);
    return first;
  }

  /** Collective and blocking. The words of all ranks, in rank order. */
  public static long[] allGather(long comm, long... words) {
    try (Arena arena = Arena.ofConfined()) {
      long own = arena.allocateFrom(JAVA_LONG, words).address();
      MemorySegment all = arena.allocate(JAVA_LONG, (long) words.length * size(comm));
      long bytes = (long) words.length * Long.BYTES;
      ALL_GATHER.call(own, bytes, Handles.BYTE, all.address(), bytes, Handles.BYTE, comm);
      return all.toArray(JAVA_LONG);
    }
  }

  /** Blocking. */
  public static void barrier(long comm) {
    BARRIER.call(comm);
  }

  public static void free(long comm) {
    FREE.free(comm);
  }

  public static void abort(long comm, int code) {
    ABORT.call(comm, code);
  }

  /** Tells a communicator from junk, as far as the ABI allows, without handing it to MPI. */
  public static boolean isPlausible(long handle) {
    if (handle == 0 || handle == Handles.constant("MPI_COMM_NULL")) {
      return false;
    }
    return switch (MpiLibrary.loaded().abi()) {
      case OPEN_MPI -> isLiveInOpenMpi(handle);
      // Bits 26 to 29 give the kind of object, and bits 30 and 31 are 0 in an invalid handle.
      case MPICH ->
          (handle == (int) handle || handle >>> 32 == 0)
              && (handle & 0x3c000000) == 0x04000000
              && (int) handle >>> 30 != 0;
      // The standard keeps the first page for predefined handles.
      case STANDARD -> handle == Handles.WORLD || handle == Handles.SELF || handle >>> 12 != 0;
    };
  }

  private static boolean isLiveInOpenMpi(long handle) {
    MethodHandle byNumber =
        Downcall.link(MpiLibrary.loaded().function("MPI_Comm_f2c"), JAVA_LONG, 1);
    try {
      for (long number = 0; number < OPEN_MPI_MOST_COMMUNICATORS; number++) {
        if ((long) byNumber.invokeExact(number, 0L) == handle) {
          return true;
        }
      }
      return false;
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }

  private static long returningErrors(long comm) {
    SET_ERRHANDLER.call(comm, Handles.ERRORS_RETURN);
    return comm;
  }
}
