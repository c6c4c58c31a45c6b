package io.mpirma.internal.ffi;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;

/**
 * What the process does last, after every Java shutdown hook: a list of C functions, each with one
 * argument. They become the C library's exit handlers, which run newest first. A list ends by
 * ending the process, and so cancels all older handlers. That includes an earlier list, and MPI's
 * own, which would tear its transports down under any thread that is in them.
 */
public final class ProcessExit {
  /** A launcher drops the output that it has not forwarded when a rank aborts. */
  private static final int FORWARDING_MICROS = 300_000;

  private record ExitFunction(MemorySegment function, long argument) {}

  private final List<ExitFunction> steps =
      new ArrayList<>(List.of(new ExitFunction(Libc.symbol("fflush"), 0)));

  /** Prints a line on stderr. */
  public ProcessExit say(String line) {
    return then("warnx", Arena.global().allocateFrom(line.replace("%", "%%")).address());
  }

  /** Has the kernel end the process if the later steps take longer. */
  public ProcessExit within(long seconds) {
    return then("alarm", seconds);
  }

  /** Begins a send of {@link Requests#prepareSend}. */
  public ProcessExit start(long request) {
    return thenMpi("MPI_Start", request);
  }

  public ProcessExit barrier(long comm) {
    return thenMpi("MPI_Barrier", comm);
  }

  /** It may run only after {@link Environment#finalizeWithoutJava}. */
  public ProcessExit finalizeMpi() {
    return thenMpi("MPI_Finalize", 0);
  }

  /** Waits for the launcher to end the process. */
  public ProcessExit awaitKill() {
    return then("pause", 0);
  }

  /**
   * Hands these steps to the C library now, and returns a list that runs them all as one step. It
   * is for a list that is installed when the JVM may halt at any moment, which would leave only its
   * last steps. Install another list straight after this call, or they run at any exit.
   */
  public ProcessExit reserve() {
    long owner = Memory.allocate(1); // Any address that is no library's.
    install(owner);
    return new ProcessExit().then("__cxa_finalize", owner);
  }

  /** Ends with the status that was given to {@code exit}. */
  public void keepStatus() {
    Downcall.invoke(Libc.link("on_exit", JAVA_INT, 2), Libc.symbol("_exit").address(), 0);
    install(0);
  }

  public void exit(int status) {
    then("_exit", status).install(0);
  }

  /**
   * Ends with {@code MPI_Abort} and this status. The C library gives each handler the status as its
   * second argument, and a second {@code exit} replaces that for the handlers that are left.
   */
  public void abort(int status) {
    then("usleep", FORWARDING_MICROS)
        .then("exit", status)
        .thenMpi("MPI_Abort", Handles.WORLD)
        .exit(status);
  }

  ProcessExit then(String function, long argument) {
    steps.add(new ExitFunction(Libc.symbol(function), argument));
    return this;
  }

  private ProcessExit thenMpi(String function, long argument) {
    steps.add(new ExitFunction(MpiLibrary.loaded().function(function), argument));
    return this;
  }

  private void install(long owner) {
    MethodHandle atExit = Libc.link("__cxa_atexit", JAVA_INT, 3);
    for (ExitFunction step : steps.reversed()) {
      Downcall.invoke(atExit, step.function().address(), step.argument(), owner);
    }
  }
}
