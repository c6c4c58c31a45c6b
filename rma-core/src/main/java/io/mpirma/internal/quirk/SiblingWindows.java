package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.McaVariable;
import io.mpirma.internal.ffi.MpiLibrary;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Open MPI 4's {@code osc rdma} names a window's memory file by job and context id. Sibling
 * communicators have the same id, so two that allocate at once get the same memory.
 *
 * <p>While a process allocates, the file goes to a folder of its own inside the configured one.
 * That also works in an MPI that others started, and unlike a lock on each host it cannot deadlock.
 */
public final class SiblingWindows {
  private static final String PARAMETER = "osc_rdma_backing_directory";

  private static Path folder = Path.of("");
  private static long folderText;
  private static long configuredText;
  private static int allocating;

  private SiblingWindows() {}

  /** Call before MPI starts. On one host {@code osc sm} lacks the fault and is twice as fast. */
  public static void preferSharedMemory() {
    if (MpiLibrary.loaded().isOpenMpi4()) {
      McaDefaults.offer("osc_rdma_priority", "90", "picks osc sm on one host");
    }
  }

  public static <R> R keptApart(Supplier<R> allocation) {
    Optional<McaVariable> directory =
        MpiLibrary.loaded().isOpenMpi4() ? McaVariable.named(PARAMETER) : Optional.empty();
    boolean entered = directory.isPresent() && enter(directory.get());
    try {
      return allocation.get();
    } finally {
      if (entered) {
        leave(directory.orElseThrow());
      }
    }
  }

  /** Returns false if the configured folder is not writable, where no file can be shared either. */
  private static synchronized boolean enter(McaVariable directory) {
    if (allocating == 0) {
      try {
        if (folderText == 0) {
          folder = Files.createTempDirectory(Path.of(directory.text()), "mpi-rma.");
          folderText = Arena.global().allocateFrom(folder.toString()).address();
          Workarounds.note("a folder for each process keeps osc rdma's memory files apart");
        } else {
          Files.createDirectories(folder);
        }
      } catch (IOException _) {
        return false;
      }
      configuredText = directory.pointer();
      directory.pointAt(folderText);
    }
    allocating++;
    return true;
  }

  private static synchronized void leave(McaVariable directory) {
    if (--allocating == 0) {
      directory.pointAt(configuredText);
      // Open MPI has unlinked its file by now; after a failure the folder may have to stay.
      boolean _ = folder.toFile().delete();
    }
  }
}
