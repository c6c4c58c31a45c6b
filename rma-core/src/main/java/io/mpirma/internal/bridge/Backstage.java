package io.mpirma.internal.bridge;

import io.mpirma.internal.job.Membership;
import io.mpirma.internal.job.Session;
import io.mpirma.internal.window.Storage;
import java.util.function.Function;

/**
 * Converts between the public types and what stands behind them, without a public method on those
 * types. This package cannot name them, so {@code Mpi} supplies the conversion as it is loaded.
 */
public final class Backstage {
  private static volatile Function<Object, Object> counterpart = Function.identity();

  private Backstage() {}

  public static void convertWith(Function<Object, Object> conversion) {
    counterpart = conversion;
  }

  public static Membership membership(Object communicator) {
    return (Membership) counterpart.apply(communicator);
  }

  public static Storage storage(Object window) {
    return (Storage) counterpart.apply(window);
  }

  public static Object mpi(Session session) {
    return counterpart.apply(session);
  }
}
