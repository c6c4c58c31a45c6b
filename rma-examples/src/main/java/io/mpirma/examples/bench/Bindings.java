package io.mpirma.examples.bench;

import io.mpirma.Mpi;
import java.util.Optional;

/** The Open MPI Java bindings, behind a type that compiles and loads without their jar. */
public abstract class Bindings {
  /** The bindings, if their jar is on the class path and they were built into this jar. */
  public static Optional<Bindings> find() {
    if (Bindings.class.getResource("/mpi/MPI.class") == null) {
      return Optional.empty();
    }
    try {
      return Optional.of(
          Class.forName("io.mpirma.examples.openmpi.PresentBindings")
              .asSubclass(Bindings.class)
              .getConstructor()
              .newInstance());
    } catch (ReflectiveOperationException _) {
      return Optional.empty();
    }
  }

  public abstract Mpi init();

  /** Collective over all ranks. Allocates an {@code mpi.Win}. */
  public abstract RivalWindow allocate(int bytes, boolean shared);
}
