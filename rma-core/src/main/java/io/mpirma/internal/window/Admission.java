package io.mpirma.internal.window;

import io.mpirma.AllocationException;
import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Environment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.ToLongFunction;

/**
 * Judges the claims of all ranks. Every rank judges the same words, so all refuse or none does; MPI
 * itself fails on one rank only, and leaves the others hanging.
 */
final class Admission {
  /** No address space is larger, and sizes below it can be padded without overflow. */
  private static final long MOST_BYTES = 1L << 62;

  /** Allowance for the state that MPI keeps beside each rank's memory. */
  private static final long OVERHEAD_BYTES = 16 * 1024;

  private static final String OF_MEMORY = "of memory free; ask for less";

  private Admission() {}

  /** {@code usesSharedFolder} is asked only if that folder is too small, and then on every rank. */
  static void check(List<Claim> claims, ElementType kind, BooleanSupplier usesSharedFolder) {
    Map<Long, List<Integer>> hosts = new LinkedHashMap<>();
    for (int rank = 0; rank < claims.size(); rank++) {
      checkOne(rank, claims.get(rank), kind);
      hosts.computeIfAbsent(claims.get(rank).host(), _ -> new ArrayList<>()).add(rank);
    }
    for (List<Integer> ranks : hosts.values()) {
      checkRoom(claims, ranks, kind, least(claims, ranks, Claim::freeMemory), "host", OF_MEMORY);
      checkControlGroups(claims, ranks, kind);
    }
    String inFolder =
        "free in "
            + HostCapacity.sharedFolder()
            + "; ask for less, or enlarge it (in a container: --shm-size)";
    try {
      for (List<Integer> ranks : hosts.values()) {
        checkRoom(claims, ranks, kind, least(claims, ranks, Claim::freeShared), "host", inFolder);
      }
    } catch (AllocationException e) {
      if (usesSharedFolder.getAsBoolean()) {
        throw e;
      }
    }
  }

  private static void checkOne(int rank, Claim claim, ElementType kind) {
    if (!claim.threads()) {
      throw new AllocationException("rank " + rank + Environment.LACKS_THREADS);
    }
    long most = MOST_BYTES >> kind.shift;
    if (claim.length() < 0 || claim.length() > most) {
      throw refuse(
          "rank %s asks for %s %s elements; a length runs from 0 to %s",
          rank, claim.length(), kind, most);
    }
  }

  /** A rank touches its own memory first, and so only its own groups are charged for it. */
  private static void checkControlGroups(List<Claim> claims, List<Integer> host, ElementType kind) {
    Map<Long, List<Integer>> members = new LinkedHashMap<>();
    Map<Long, Long> free = new HashMap<>();
    for (int rank : host) {
      for (HostCapacity.Room room : claims.get(rank).groups()) {
        members.computeIfAbsent(room.group(), _ -> new ArrayList<>()).add(rank);
        free.merge(room.group(), room.free(), Math::min);
      }
    }
    members.forEach(
        (group, ranks) ->
            checkRoom(
                claims, ranks, kind, free.getOrDefault(group, 0L), "control group", OF_MEMORY));
  }

  private static long least(List<Claim> claims, List<Integer> ranks, ToLongFunction<Claim> room) {
    return ranks.stream().map(claims::get).mapToLong(room).min().orElseThrow();
  }

  private static void checkRoom(
      List<Claim> claims,
      List<Integer> ranks,
      ElementType kind,
      long free,
      String place,
      String of) {
    double needed = 0;
    int largest = ranks.getFirst();
    for (int rank : ranks) {
      Claim claim = claims.get(rank);
      needed += (double) (claim.length() << kind.shift);
      largest = claim.length() > claims.get(largest).length() ? rank : largest;
    }
    if (needed + (double) (OVERHEAD_BYTES * ranks.size()) > (double) free) {
      throw refuse(
          "rank %s asks for %s, and the %s rank(s) of its %s for %s together, but the %s has %s %s",
          largest,
          size((double) (claims.get(largest).length() << kind.shift)),
          ranks.size(),
          place,
          size(needed),
          place,
          size((double) free),
          of);
    }
  }

  static String size(double bytes) {
    int unit = Math.clamp(Math.getExponent(bytes) / 10, 0, 6);
    return unit == 0
        ? (long) bytes + " B"
        : String.format(
            Locale.ROOT, "%.1f %ciB", Math.scalb(bytes, -10 * unit), " KMGTPE".charAt(unit));
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency of its own.
  private static RuntimeException refuse(String format, Object... arguments) {
    return new AllocationException(format.formatted(arguments));
  }
}
