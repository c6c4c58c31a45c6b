package io.mpirma;

import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.job.Session;
import org.checkerframework.checker.mustcall.qual.InheritableMustCall;
import org.checkerframework.checker.mustcall.qual.NotOwning;

/** A running MPI library. Safe to use from any thread. */
@InheritableMustCall("close")
public final class Mpi implements AutoCloseable {

  private final Session session;
  private final Communicator world;

  @SuppressWarnings("required.method.not.called") // The session closes the world.
  private Mpi(Session session) {
    this.session = session;
    this.world = new Communicator(session.world(), false);
  }

  /**
   * Collective over all ranks. Loads the launcher's MPI library and starts it with {@code
   * MPI_THREAD_MULTIPLE}. If MPI is running already, adopts it and never finalizes it. Without a
   * launcher, this process is the only rank.
   *
   * @return the library, to be closed on every rank
   * @throws MpiException if no library is found, or it does not belong to the launcher
   * @throws IllegalArgumentException if an {@code io.mpirma} system property has a bad value
   * @throws IllegalStateException if this process has finalized MPI
   */
  public static Mpi init() {
    return new Mpi(new Session(Environment::init, Environment::finish));
  }

  /** {@return all ranks of the job} This object owns it: closing it has no effect. */
  public @NotOwning Communicator world() {
    return world;
  }

  /** {@return the text of {@code MPI_Get_library_version}, which may have several lines} */
  public String libraryVersion() {
    return MpiLibrary.loaded().version();
  }

  /**
   * Collective over all ranks. Closes whatever was made from {@link #world} and is still open. If
   * this object started MPI, also closes all else and finalizes MPI. A second call does nothing.
   *
   * <p>If an exception has caused this call, the rank has failed: see {@link RankFailedException}.
   * Once any rank has, it does not wait, and leaves MPI to the end of the process.
   *
   * <p>SIGTERM, SIGINT and SIGHUP are no failure: everything works until this JVM's shutdown hooks
   * have ended. A hook that waits for this call, or makes it, lets the job end in order. MPI is
   * then finalized as the ranks' processes end, which they do together.
   *
   * @throws CollectiveMismatchException on every rank, if one is in another collective
   */
  @Override
  public void close() {
    session.close();
  }
}
