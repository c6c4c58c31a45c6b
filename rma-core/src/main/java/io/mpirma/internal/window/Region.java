package io.mpirma.internal.window;

import io.mpirma.internal.ffi.ElementType;
import io.mpirma.internal.ffi.Osc;
import io.mpirma.internal.ffi.Win;
import io.mpirma.internal.job.Group;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A window that every rank has allocated and zeroed.
 *
 * @param group the ranks
 * @param win MPI's window
 * @param kind the element
 * @param lengths each rank's length in elements
 * @param starts the displacement of each rank's first element
 * @param addresses the address of each rank's first element, or 0 where only MPI may reach it
 * @param unified whether the memory model is unified on every rank
 * @param networked whether operations may cross a network
 * @param polled whether this process must poll the network for its peers
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and read on the hot path.
record Region(
    Group group,
    Win win,
    ElementType kind,
    long[] lengths,
    long[] starts,
    long[] addresses,
    boolean unified,
    boolean networked,
    boolean polled) {
  /** Says which ranks are reached how. */
  String describePaths(Osc component) {
    String by = component == Osc.NONE ? "" : " (osc " + component + ")";
    List<String> direct =
        IntStream.range(0, addresses.length)
            .filter(rank -> addresses[rank] != 0)
            .mapToObj(Integer::toString)
            .toList();
    if (direct.size() == addresses.length) {
      return "direct" + by;
    }
    return direct.isEmpty()
        ? "MPI calls" + by
        : "direct to rank%s %s; MPI calls%s to the rest, and for every atomic"
            .formatted(direct.size() == 1 ? "" : "s", String.join(", ", direct), by);
  }
}
