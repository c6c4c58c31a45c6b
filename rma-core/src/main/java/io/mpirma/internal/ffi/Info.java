package io.mpirma.internal.ffi;

import java.lang.foreign.Arena;
import java.util.Map;
import java.util.function.LongUnaryOperator;

/** An {@code MPI_Info} for the length of one call. */
final class Info {
  private static final Downcall CREATE = new Downcall("MPI_Info_create", 1);
  private static final Downcall SET = new Downcall("MPI_Info_set", 3);
  private static final Downcall FREE = new Downcall("MPI_Info_free", 1);

  private Info() {}

  static long with(Map<String, String> hints, LongUnaryOperator call) {
    long info = CREATE.handleResult();
    try (Arena arena = Arena.ofConfined()) {
      hints.forEach(
          (key, value) ->
              SET.call(
                  info, arena.allocateFrom(key).address(), arena.allocateFrom(value).address()));
      return call.applyAsLong(info);
    } finally {
      FREE.free(info);
    }
  }
}
