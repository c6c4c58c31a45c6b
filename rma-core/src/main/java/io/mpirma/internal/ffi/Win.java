package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/**
 * An {@code MPI_Win} whose displacements count bytes, and the calls that set it up and free it.
 *
 * @param handle MPI's handle
 * @param base the address of this rank's memory
 * @param shared whether it is of {@code MPI_Win_allocate_shared}
 */
public record Win(long handle, long base, boolean shared) {
  private static final Downcall VERSION = new Downcall("MPI_Get_version", 2);
  private static final Downcall ALLOCATE = new Downcall("MPI_Win_allocate", 6);
  private static final Downcall ALLOCATE_SHARED = new Downcall("MPI_Win_allocate_shared", 6);
  private static final Downcall SET_ERRHANDLER = new Downcall("MPI_Win_set_errhandler", 2);
  private static final Downcall GET_ATTR = new Downcall("MPI_Win_get_attr", 4);
  private static final Downcall GET_NAME = new Downcall("MPI_Win_get_name", 3);
  private static final Downcall SHARED_QUERY = new Downcall("MPI_Win_shared_query", 5);
  private static final Downcall LOCK_ALL = new Downcall("MPI_Win_lock_all", 2);
  private static final Downcall UNLOCK_ALL = new Downcall("MPI_Win_unlock_all", 1);
  private static final Downcall FREE = new Downcall("MPI_Win_free", 1);

  /** Collective. Allocates a window that returns its errors, and enters its one epoch. */
  public static Win open(long comm, long bytes, boolean shared, Map<String, String> hints) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment base = arena.allocate(JAVA_LONG);
      Downcall allocate = shared ? ALLOCATE_SHARED : ALLOCATE;
      long handle =
          Info.with(hints, info -> allocate.handleResult(bytes, 1, info, comm, base.address()));
      SET_ERRHANDLER.call(handle, Handles.ERRORS_RETURN);
      // No rank ever takes an exclusive lock, which is what MPI_MODE_NOCHECK asserts.
      LOCK_ALL.call(Handles.constant("MPI_MODE_NOCHECK"), handle);
      return new Win(handle, base.get(JAVA_LONG, 0), shared);
    }
  }

  public boolean isUnified() {
    return GET_ATTR.attribute(handle, Handles.constant("MPI_WIN_MODEL"))
        == Handles.constant("MPI_WIN_UNIFIED");
  }

  public Osc component() {
    return MpiLibrary.loaded().isOpenMpi()
        ? Osc.ofWindowNamed(GET_NAME.textResult(handle))
        : Osc.NONE;
  }

  /** Where MPI says that this process has the first {@code bytes} of a rank's memory, or 0. */
  public long mappedBase(int rank, long bytes) {
    if (!shared && !mayQueryAnyWindow()) {
      return 0;
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_LONG, 3);
      long size = out.address();
      int code = SHARED_QUERY.attempt(handle, rank, size, size + 8, size + 16);
      return code == 0 && out.get(JAVA_LONG, 0) >= bytes ? out.get(JAVA_LONG, 16) : 0;
    }
  }

  /** Before MPI 4.1 the query is erroneous, and a build without error checks does not refuse it. */
  private static boolean mayQueryAnyWindow() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_INT);
      int minor = VERSION.intResult(out.address());
      int major = out.get(JAVA_INT, 0);
      return major > 4 || (major == 4 && minor >= 1);
    }
  }

  /** Collective. Ends the epoch first. */
  public void free() {
    UNLOCK_ALL.call(handle);
    FREE.free(handle);
  }
}
