package io.mpirma.internal.job;

import io.mpirma.internal.base.Patience;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Callers' segments that a stopped engine has had to leave with MPI. Once one is freed, any MPI
 * call could touch it, so we then make none that the caller did not ask for.
 */
public final class Stranded {
  private static final Set<MemorySegment.Scope> SCOPES = ConcurrentHashMap.newKeySet();

  private Stranded() {}

  public static void add(Collection<MemorySegment.Scope> scopes) {
    if (SCOPES.addAll(scopes)) {
      Patience.warn(
          "an engine stopped with messages under way in native segments, which any later MPI call"
              + " may still use. If this process goes on with MPI, keep their arenas open; once one"
              + " is closed, peers' operations on this rank are no longer served in the"
              + " background");
    }
  }

  public static boolean isAnyFreed() {
    return !SCOPES.isEmpty() && SCOPES.stream().anyMatch(scope -> !scope.isAlive());
  }
}
