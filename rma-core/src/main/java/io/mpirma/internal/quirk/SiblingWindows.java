package io.mpirma.internal.quirk;

import io.mpirma.MpiException;
import io.mpirma.internal.ffi.Comms;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.McaVariable;
import io.mpirma.internal.ffi.MpiLibrary;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Before version 5, Open MPI's {@code osc rdma} names a window's memory file by job and context id.
 * Sibling communicators have the same id, so two that allocate at once get the same memory.
 *
 * <p>While a process allocates, the file goes to a folder of its own inside the configured one.
 * That also works in an MPI that others started, and unlike a lock on each host it cannot deadlock.
 * A process that is killed just then leaves its folder, which the next one to make a folder
 * removes.
 */
public final class SiblingWindows {
  private static final String PARAMETER = "osc_rdma_backing_directory";

  private static final int SM_PRIORITY = 100;

  /** Spectrum MPI calls itself Open MPI 10, and derives from the versions that have the fault. */
  private static final Pattern FIXED = Pattern.compile("Open MPI v[5-9]\\.");

  /** These lack the parameter, or have the same fault in {@code osc sm}. */
  private static final Pattern INCURABLE =
      Pattern.compile("Open MPI v([12]\\.|3\\.0\\.[0-2]|3\\.1\\.[01])");

  private static Path folder = Path.of("");
  private static long folderText;
  private static long configuredText;
  private static int allocating;

  private SiblingWindows() {}

  /** Call before MPI starts. On one host {@code osc sm} lacks the fault and is twice as fast. */
  public static void preferSharedMemory() {
    if (hasFault()) {
      McaDefaults.offer("osc_rdma_priority", "90", "picks osc sm on one host");
    }
  }

  /** Of the window's {@code ranks}, {@code onHost} are on this host. */
  public static <R> R keptApart(int onHost, int ranks, Supplier<R> allocation) {
    // By sizes that every rank of the window knows, so that all refuse or none does.
    if (INCURABLE.matcher(MpiLibrary.loaded().version()).lookingAt()
        && ranks > 1
        && ranks < Comms.size(Handles.WORLD)) {
      throw new MpiException(
          "this Open MPI can give two communicators the same memory; allocate on the world, or use"
              + " version 3.0.3, 3.1.2 or later");
    }
    boolean exposed = hasFault() && onHost > 1 && (onHost < ranks || !prefersSm());
    Optional<McaVariable> directory = exposed ? McaVariable.withText(PARAMETER) : Optional.empty();
    boolean entered = directory.isPresent() && enter(directory.get());
    try {
      return allocation.get();
    } finally {
      if (entered) {
        leave(directory.orElseThrow());
      }
    }
  }

  private static boolean hasFault() {
    MpiLibrary library = MpiLibrary.loaded();
    return library.isOpenMpi() && !FIXED.matcher(library.version()).lookingAt();
  }

  private static boolean prefersSm() {
    return McaVariable.withText("osc_sm_backing_directory").isPresent()
        && McaVariable.named("osc_rdma_priority")
            .filter(it -> it.number() < SM_PRIORITY)
            .isPresent();
  }

  /** Named for this process and its container, so that others can tell when it has gone. */
  private static Path makeFolder(Path parent) throws IOException {
    String prefix = "mpi-rma." + Files.getAttribute(Path.of("/proc/self/ns/pid"), "unix:ino") + ".";
    try (DirectoryStream<Path> others = Files.newDirectoryStream(parent, prefix + "*.*")) {
      for (Path other : others) {
        String pid = other.toFile().getName().split("\\.", -1)[2];
        // A process that has died but has not been waited for still has its folder in /proc.
        if (Files.notExists(Path.of("/proc", pid, "exe"))
            && Files.isDirectory(other, LinkOption.NOFOLLOW_LINKS)) {
          Stream.ofNullable(other.toFile().listFiles()).flatMap(Stream::of).forEach(File::delete);
          boolean _ = other.toFile().delete();
        }
      }
    }
    return Files.createTempDirectory(parent, prefix + ProcessHandle.current().pid() + ".");
  }

  /** Returns false if the configured folder is not writable, where no file can be shared either. */
  private static synchronized boolean enter(McaVariable directory) {
    if (allocating == 0) {
      try {
        if (folderText == 0) {
          folder = makeFolder(Path.of(directory.text()));
          folder.toFile().deleteOnExit(); // A launcher asks a process to end before it kills it.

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
