package io.mpirma.internal.quirk;

import io.mpirma.internal.ffi.Libc;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/**
 * Libraries under MPI replace the JVM's signal handlers, and then an ordinary null check or
 * safepoint crashes the process: UCX (Open MPI 4.1; any build with {@code UCX_HANDLE_ERRORS=bt}),
 * and LLVM, which hwloc loads through an OpenCL driver.
 */
public final class StolenSignals {
  /** HUP, INT, QUIT, ILL, BUS, FPE, SEGV, USR2, PIPE, TERM and XFSZ: those that HotSpot handles. */
  private static final List<Integer> SIGNALS = List.of(1, 2, 3, 4, 7, 8, 11, 12, 13, 15, 25);

  private static final Map<String, String> PREVENTION =
      Map.of("UCX_ERROR_SIGNALS", "", "UCX_DEBUG_SIGNO", "0", "HWLOC_COMPONENTS", "-opencl");

  private final List<MemorySegment> actions = SIGNALS.stream().map(Libc::signalAction).toList();

  private final List<String> prevented =
      PREVENTION.entrySet().stream()
          .filter(variable -> Libc.setEnvironmentDefault(variable.getKey(), variable.getValue()))
          .map(variable -> variable.getKey() + "=" + variable.getValue())
          .sorted()
          .toList();

  private StolenSignals() {}

  /**
   * Call before MPI is loaded, when the build is not yet known. Restoring alone would leave a gap
   * in which other Java threads run without their handlers.
   */
  public static StolenSignals prevent() {
    return new StolenSignals();
  }

  /** Call if this process goes on to start MPI; for one that runs, the variables came too late. */
  public void notePrevention() {
    prevented.forEach(setting -> Workarounds.note(setting + " keeps the JVM's signal handlers"));
  }

  /** Call after MPI has started: takes back what was stolen under the user's own settings. */
  public void restore() {
    for (int i = 0; i < SIGNALS.size(); i++) {
      if (Libc.restoreSignalAction(SIGNALS.get(i), actions.get(i))) {
        Workarounds.note("the JVM's signal handlers were restored after MPI_Init");
      }
    }
  }

  /** For an MPI that others started: only UCX still knows which handlers it replaced. */
  public static void reclaim() {
    if (Libc.callIfLoaded("libucs.so", "ucs_debug_disable_signals")) {
      Workarounds.note("UCX was told to give the JVM's signal handlers back");
    }
  }
}
