package io.mpirma.internal.bridge;

import io.mpirma.Codec;
import io.mpirma.Communicator;
import io.mpirma.Mpi;
import io.mpirma.Window;
import io.mpirma.internal.codec.Format;
import io.mpirma.internal.job.Membership;
import io.mpirma.internal.job.Session;
import io.mpirma.internal.window.Storage;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Constructor;

/** What stands behind the public types, for the packages above them, without a public method. */
public final class Internals {
  private static final VarHandle MEMBERSHIP =
      field(Communicator.class, "membership", Membership.class);
  private static final VarHandle STORAGE = field(Window.class, "storage", Storage.class);

  private static final VarHandle FORMAT = field(Codec.class, "format", Format.class);

  private Internals() {}

  public static Format format(Codec<?> codec) {
    return (Format) FORMAT.get(codec);
  }

  public static Membership membership(Communicator communicator) {
    return (Membership) MEMBERSHIP.get(communicator);
  }

  public static Storage storage(Window<?> window) {
    return (Storage) STORAGE.get(window);
  }

  @SuppressWarnings("type.argument") // The caller closes what the constructor makes.
  public static Mpi mpi(Session session) {
    try {
      Constructor<Mpi> constructor = Mpi.class.getDeclaredConstructor(Session.class);
      constructor.setAccessible(true);
      return constructor.newInstance(session);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.toString(), e);
    }
  }

  public static VarHandle field(Class<?> owner, String name, Class<?> type) {
    try {
      return MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
          .findVarHandle(owner, name, type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.toString(), e);
    }
  }
}
