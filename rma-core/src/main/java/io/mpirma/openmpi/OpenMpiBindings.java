package io.mpirma.openmpi;

import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.MpiException;
import io.mpirma.internal.bridge.Internals;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.job.Session;
import java.io.File;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import mpi.Comm;
import mpi.MPI;
import mpi.MPIException;

/** Joins this library to the Open MPI Java bindings. Safe to use from any thread. */
public final class OpenMpiBindings {
  static {
    // The module cannot require the bindings, which may be on the class path, or missing.
    try {
      Class<?> own = OpenMpiBindings.class;
      own.getModule().addReads(Class.forName("mpi.MPI", false, own.getClassLoader()).getModule());
    } catch (ClassNotFoundException _) {
      // The first call says so.
    }
  }

  private OpenMpiBindings() {}

  /**
   * Collective over all ranks. As {@link Mpi#init()}, but starts and finalizes MPI through {@code
   * mpi.MPI}, so that the program can use the bindings too.
   *
   * @param args the program's arguments
   * @return the library, to be closed on every rank
   * @throws io.mpirma.MpiException if the launcher's MPI has no Java bindings, or fails to start
   * @throws IllegalStateException if MPI is running, but was not started through the bindings
   */
  public static Mpi init(String[] args) {

    Session session = new Session(() -> start(args), OpenMpiBindings::finish);
    try {
      requireNativeHalf();
      requireStartedByTheBindings();
    } catch (RuntimeException e) {
      session.close();
      throw e;
    }
    return Internals.mpi(session);
  }

  /**
   * Collective. Wraps a communicator of the bindings, which the program keeps owning. For windows,
   * MPI must have been started with {@code MPI.InitThread(args, MPI.THREAD_MULTIPLE)}.
   *
   * @param comm any communicator of the bindings
   * @return the communicator, to be closed before {@code MPI.Finalize()}
   * @throws IllegalArgumentException if {@code comm} is null in MPI's sense, or freed
   * @throws IllegalStateException if MPI is not running
   */
  public static Communicator communicator(Comm comm) {
    long handle;
    try {
      handle =
          (long)
              MethodHandles.privateLookupIn(Comm.class, MethodHandles.lookup())
                  .findVarHandle(Comm.class, "handle", long.class)
                  .get(comm);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot read the handle of an mpi.Comm from this mpi.jar", e);
    }
    return Communicator.fromHandle(handle);
  }

  private static void requireStartedByTheBindings() {
    try {
      MPI.COMM_WORLD.getRank();
    } catch (MPIException e) {
      throw new IllegalStateException(
          "MPI was started without the bindings, which cannot join it later; call"
              + " OpenMpiBindings.init before Mpi.init",
          e);
    }
  }

  private static void requireNativeHalf() {
    // Another installation's native half would start a second MPI, or crash against this one.
    Path library = Path.of(MpiLibrary.loaded().path());
    Path nativeHalf = library.resolveSibling("libmpi_java.so");
    if (!Files.exists(nativeHalf)) {
      throw new MpiException(
          library + " has no Java bindings (" + nativeHalf + " is missing); use Mpi.init()");
    }
    if (Stream.of(System.getProperty("java.library.path", "").split(File.pathSeparator))
        .noneMatch(folder -> Files.exists(Path.of(folder, "libmpi_java.so")))) {
      throw new MpiException(
          "the bindings cannot find their native half; pass -Djava.library.path="
              + library.getParent());
    }
  }

  private static void start(String[] args) {
    requireNativeHalf();
    try {
      MPI.InitThread(args, MPI.THREAD_MULTIPLE);
    } catch (MPIException e) {
      throw new MpiException("MPI.InitThread failed: " + e.getMessage(), e);
    }
  }

  private static void finish() {
    try {
      MPI.Finalize();
    } catch (MPIException e) {
      throw new MpiException("MPI.Finalize failed: " + e.getMessage(), e);
    }
  }
}
