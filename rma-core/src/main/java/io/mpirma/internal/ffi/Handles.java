package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

/** The loaded library's predefined handles, and how a handle lies in memory. */
public final class Handles {
  static final int BYTES = (int) constant("sizeof(MPI_Comm)");

  public static final long WORLD = constant("MPI_COMM_WORLD");
  static final long SELF = constant("MPI_COMM_SELF");
  static final long INFO_NULL = constant("MPI_INFO_NULL");
  static final long ERRORS_RETURN = constant("MPI_ERRORS_RETURN");
  static final long STATUS_IGNORE = constant("MPI_STATUS_IGNORE");

  static final long BYTE = constant("MPI_BYTE");
  public static final long INT64 = constant("MPI_INT64_T");

  private Handles() {}

  public static long constant(String expression) {
    return MpiLibrary.loaded().constant(expression);
  }

  static long read(long address) {
    return BYTES == Integer.BYTES
        ? Memory.ALL.get(JAVA_INT, address)
        : Memory.ALL.get(JAVA_LONG, address);
  }

  static void write(long address, long handle) {
    if (BYTES == Integer.BYTES) {
      Memory.ALL.set(JAVA_INT, address, (int) handle);
    } else {
      Memory.ALL.set(JAVA_LONG, address, handle);
    }
  }
}
