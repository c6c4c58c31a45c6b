package io.mpirma.internal.progress;

import java.lang.StackWalker.StackFrame;
import java.lang.classfile.Instruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An exception that is passing through a thread. The compiler emits the calls of try-with-resources
 * and {@code finally} a second time for that case, where only an exception handler reaches them and
 * only a rethrow follows.
 *
 * @param exception what was thrown
 * @param call the call that must return before it can go on
 * @param uncaught whether the thread is sure to die of it
 * @param inMain whether the thread runs {@code main}; a process survives the death of any other
 */
public record Unwinding(
    Throwable exception, StackTraceElement call, boolean uncaught, boolean inMain) {
  /** Its own handlers wait only briefly, and then throw a better exception. */
  private static final String LIBRARY =
      "io\\.mpirma\\.((internal|async|global|openmpi|ring)\\..*|[^.]*)";

  /** The frame at {@code depth} is in a handler, which keeps its exception in {@code slot}. */
  private record Held(int depth, MethodCode code, int call, int slot, Throwable exception) {}

  /** Of the current thread. False also where it cannot tell. */
  public static boolean isUnderWay() {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
        .walk(frames -> frames.anyMatch(Unwinding::isRethrowing));
  }

  /** The one that the program holds on this thread; of several, the one that was thrown first. */
  public static Optional<Unwinding> current() {
    return inspect(
        stack -> {
          List<StackFrame> frames = stack.stream().map(LiveFrame::frame).toList();
          return held(stack)
              .filter(it -> !frames.get(it.depth()).getClassName().matches(LIBRARY))
              .reduce((_, outer) -> outer)
              .map(
                  it ->
                      new Unwinding(
                          it.exception(),
                          frames.get(it.depth()).toStackTraceElement(),
                          !ExceptionPath.mayBeSurvived(
                              it.exception(), it.slot(), frames.subList(it.depth(), frames.size())),
                          frames.getLast().getMethodName().equals("main")));
        });
  }

  /** Adds to {@code failure} the exception that throwing it would replace, and returns it. */
  public static <E extends RuntimeException> E keepCause(E failure) {
    // The caller may be rethrowing the failure itself.
    inspect(stack -> held(stack).filter(it -> !it.exception().equals(failure)).findFirst())
        .filter(it -> !suppressesFailures(it.code(), it.call()))
        .map(Held::exception)
        .filter(cause -> !List.of(failure.getSuppressed()).contains(cause))
        .ifPresent(failure::addSuppressed);
    return failure;
  }

  public boolean isFatal() {
    return uncaught && inMain;
  }

  private static <R> Optional<R> inspect(Function<List<LiveFrame>, Optional<R>> question) {
    try {
      return isUnderWay() ? question.apply(LiveFrame.ofThisThread()) : Optional.empty();
    } catch (VirtualMachineError _) {
      return Optional.empty(); // It may be unwinding for want of stack or heap.
    }
  }

  /** Innermost first. */
  private static Stream<Held> held(List<LiveFrame> stack) {
    return IntStream.range(0, stack.size())
        .boxed()
        .flatMap(depth -> held(stack.get(depth), depth).stream());
  }

  private static Optional<Held> held(LiveFrame live, int depth) {
    int call = live.frame().getByteCodeIndex();
    return MethodCode.of(live.frame())
        .filter(code -> isRethrowing(code, call))
        .flatMap(
            code -> {
              int slot = slotOfException(code, call);
              return live.local(slot) instanceof Throwable exception
                  ? Optional.of(new Held(depth, code, call, slot, exception))
                  : Optional.empty();
            });
  }

  /** A handler within a {@code finally} block may lead to the call too, but starts later. */
  private static int slotOfException(MethodCode code, int call) {
    return code.handlers.stream()
        .filter(handler -> code.reachable(handler.start()).containsKey(call))
        .min(Comparator.comparingInt(MethodCode.Handler::start))
        .map(MethodCode.Handler::slot)
        .orElse(MethodCode.NO_SLOT);
  }

  /** As try-with-resources does. */
  private static boolean suppressesFailures(MethodCode code, int call) {
    List<MethodCode.Handler> handlers = code.handlersAt(call);
    return !handlers.isEmpty()
        && code.reachable(handlers.getFirst().start()).keySet().stream()
            .anyMatch(at -> code.callee(at).equals("java/lang/Throwable.addSuppressed"));
  }

  private static boolean isRethrowing(StackFrame frame) {
    return MethodCode.of(frame)
        .filter(code -> isRethrowing(code, frame.getByteCodeIndex()))
        .isPresent();
  }

  private static boolean isRethrowing(MethodCode code, int call) {
    if (code.isOrdinary(call)) {
      return false;
    }
    Collection<Instruction> after = code.reachable(call).values();
    return after.stream().anyMatch(ThrowInstruction.class::isInstance)
        && after.stream().noneMatch(ReturnInstruction.class::isInstance);
  }
}
