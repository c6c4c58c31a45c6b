package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.invoke.MethodHandle;

/** MPI's calls that are polled. {@code flag} is the address of an int that they may overwrite. */
public final class Requests {
  static final long ANY_SOURCE = Handles.constant("MPI_ANY_SOURCE");
  static final long ANY_TAG = Handles.constant("MPI_ANY_TAG");

  private static final MethodHandle TEST = Downcall.link("MPI_Test", 3);
  private static final MethodHandle IPROBE = Downcall.link("MPI_Iprobe", 5);

  private Requests() {}

  /** Whether the request whose handle lies at {@code request} is complete. */
  static boolean test(long request, long flag) {
    try {
      ErrorCodes.check((int) TEST.invokeExact(request, flag, Handles.STATUS_IGNORE), "MPI_Test");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
    return Memory.ALL.get(JAVA_INT, flag) != 0;
  }

  /** Lets MPI serve the network, by looking for a message on a communicator that carries none. */
  public static void drive(long comm, long flag) {
    try {
      int code = (int) IPROBE.invokeExact(ANY_SOURCE, ANY_TAG, comm, flag, Handles.STATUS_IGNORE);
      ErrorCodes.check(code, "MPI_Iprobe");
    } catch (Throwable e) {
      throw Downcall.unchecked(e);
    }
  }
}
