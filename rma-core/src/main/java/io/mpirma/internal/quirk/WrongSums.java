package io.mpirma.internal.quirk;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.mpirma.internal.ffi.Environment;
import io.mpirma.internal.ffi.Handles;
import io.mpirma.internal.ffi.MpiLibrary;
import io.mpirma.internal.ffi.Osc;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** The ways in which Open MPI adds wrongly and reports success. */
public final class WrongSums {
  /** Whole elements, and short of the narrowest vector. */
  private static final int UNVECTORISED_BYTES = 14;

  private WrongSums() {}

  /**
   * With this tuning of Open MPI's, scalar adds skip the lock that bulk adds take, and are lost.
   */
  public static Map<String, String> windowHints() {
    return MpiLibrary.loaded().isOpenMpi() ? Map.of("acc_single_intrinsic", "false") : Map.of();
  }

  /**
   * Open MPI's {@code osc ucx} (4.1) hands {@code MPI_Fetch_and_op} to UCX's integer atomics, which
   * ignore narrow integers and add the bits of floats. {@code MPI_Get_accumulate} is right.
   */
  public static boolean trustsFetchAndOp(Osc component, boolean wideInteger) {
    if (wideInteger || component != Osc.UCX) {
      return true;
    }
    Workarounds.note("MPI_Get_accumulate adds floats and narrow integers on osc ucx");
    return false;
  }

  /**
   * The most bytes that one {@code MPI_Get_accumulate} adds rightly. The vector code of Open MPI's
   * {@code op avx} (4.1) saturates 8- and 16-bit sums instead of wrapping them.
   */
  public static int mostBytesPerSum(int elementBytes) {
    if (elementBytes > Short.BYTES || !MpiLibrary.loaded().isOpenMpi() || !saturates()) {
      return Integer.MAX_VALUE;
    }
    Workarounds.note("8- and 16-bit bulk adds go in short pieces, which op avx does not saturate");
    return UNVECTORISED_BYTES;
  }

  private static boolean saturates() {
    try (Arena arena = Arena.ofConfined()) {
      int count = 128;
      MemorySegment ones = arena.allocate(count).fill((byte) 1);
      MemorySegment sums = arena.allocate(count).fill((byte) 0xff);
      Environment.sumLocally(
          ones.address(), sums.address(), count, Handles.constant("MPI_UINT8_T"));
      return sums.get(JAVA_BYTE, 0) != 0;
    }
  }
}
