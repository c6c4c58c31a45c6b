package io.mpirma.internal.progress;

import java.lang.StackWalker.StackFrame;
import java.lang.classfile.Instruction;
import java.lang.classfile.instruction.ReturnInstruction;
import java.lang.classfile.instruction.ThrowInstruction;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An exception that is passing through a thread. The compiler emits the calls of try-with-resources
 * and {@code finally} a second time for that case, where only an exception handler reaches them and
 * only a rethrow follows.
 *
 * @param exception what was thrown
 * @param call the call that must return before it can go on
 * @param replaceable whether it is lost if that call throws, as it is in a {@code finally} block
 * @param uncaught whether the thread is sure to die of it
 */
public record Unwinding(
    Throwable exception, StackTraceElement call, boolean replaceable, boolean uncaught) {
  /** Every long wait asks, and reading the class files of a whole stack takes milliseconds. */
  private static final ClassValue<Map<String, Boolean>> RETHROWING_CALLS =
      new ClassValue<>() {
        @Override
        protected Map<String, Boolean> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  /** Of the current thread. False also where it cannot tell. */
  public static boolean isUnderWay() {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
        .walk(frames -> frames.anyMatch(Unwinding::isRethrowing));
  }

  /** Those of the current thread that it can find, innermost first. */
  public static List<Unwinding> current() {
    List<LiveFrame> stack = isUnderWay() ? LiveFrame.ofThisThread() : List.of();
    return IntStream.range(0, stack.size())
        .filter(depth -> isRethrowing(stack.get(depth).frame()))
        .boxed()
        .flatMap(depth -> inFirst(stack.subList(depth, stack.size())))
        .toList();
  }

  /** Adds to {@code failure} the exception that throwing it would replace, and returns it. */
  public static <E extends RuntimeException> E keepCause(E failure) {
    current().stream()
        .filter(it -> !it.exception().equals(failure)) // The caller may be rethrowing it.
        .findFirst()
        .filter(Unwinding::replaceable)
        .map(Unwinding::exception)
        .filter(cause -> !List.of(failure.getSuppressed()).contains(cause))
        .ifPresent(failure::addSuppressed);
    return failure;
  }

  private static Stream<Unwinding> inFirst(List<LiveFrame> stack) {
    LiveFrame first = stack.getFirst();
    int call = first.frame().getByteCodeIndex();
    List<StackFrame> frames = stack.stream().map(LiveFrame::frame).toList();
    return MethodCode.of(first.frame()).stream()
        .flatMap(
            code -> {
              int slot = slotOfException(code, call);
              return first.local(slot) instanceof Throwable exception
                  ? Stream.of(
                      new Unwinding(
                          exception,
                          first.frame().toStackTraceElement(),
                          !suppressesFailures(code, call),
                          ExceptionPath.isUncaught(exception, slot, frames)))
                  : Stream.empty();
            });
  }

  /**
   * Handlers that are nested in a {@code finally} block may lead to the call too, but start later.
   */
  private static int slotOfException(MethodCode code, int call) {
    return code.handlers.stream()
        .filter(handler -> code.reachable(handler.start()).containsKey(call))
        .min(Comparator.comparingInt(MethodCode.Handler::start))
        .map(MethodCode.Handler::slot)
        .orElse(MethodCode.NO_SLOT);
  }

  private static boolean suppressesFailures(MethodCode code, int call) {
    return code.handlersAt(call).stream()
        .limit(1)
        .flatMap(handler -> code.reachable(handler.start()).keySet().stream())
        .anyMatch(at -> code.callee(at).equals(ExceptionPath.ADD_SUPPRESSED));
  }

  private static boolean isRethrowing(StackFrame frame) {
    int call = frame.getByteCodeIndex();
    return RETHROWING_CALLS
        .get(frame.getDeclaringClass())
        .computeIfAbsent(
            frame.getMethodName() + frame.getDescriptor() + call,
            _ -> MethodCode.of(frame).filter(code -> isRethrowing(code, call)).isPresent());
  }

  private static boolean isRethrowing(MethodCode code, int call) {
    Collection<Instruction> after = code.reachable(call).values();
    return !code.reachable(0).containsKey(call)
        && after.stream().anyMatch(ThrowInstruction.class::isInstance)
        && after.stream().noneMatch(ReturnInstruction.class::isInstance);
  }
}
