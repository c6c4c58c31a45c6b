package io.mpirma.tests.rig;

import io.mpirma.Communicator;
import io.mpirma.RmaElement;
import io.mpirma.Window;
import java.util.List;

/** The ways to get a window, which between them reach both access paths. */
public enum Access {
  /** {@code allocateShared}: the direct path. */
  SHARED,
  /** {@code allocate} with {@code -Dio.mpirma.direct=false}: MPI calls. */
  CALLS,
  /** {@code allocate}, on whichever path the build allows. */
  DEFAULT;

  /** Over a network the first is refused, and the last makes MPI calls too. */
  public static List<Access> available() {
    return Setup.isNetwork() ? List.of(DEFAULT) : List.of(values());
  }

  /** A global structure always uses {@code allocate}. */
  public static List<Access> ofGlobals() {
    return available().stream().filter(access -> access != SHARED).toList();
  }

  /** Sets the property that this way needs, until the end of the test. */
  public void select() {
    System.setProperty("io.mpirma.direct", Boolean.toString(this != CALLS));
  }

  public <T> Window<T> allocate(Communicator comm, RmaElement<T> element, long length) {
    select();
    return this == SHARED
        ? Window.allocateShared(comm, element, length)
        : Window.allocate(comm, element, length);
  }

  public Window.OfLong longs(Communicator comm, long length) {
    return (Window.OfLong) allocate(comm, RmaElement.INT64, length);
  }
}
