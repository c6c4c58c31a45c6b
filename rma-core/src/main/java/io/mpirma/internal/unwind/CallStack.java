package io.mpirma.internal.unwind;

import io.mpirma.internal.base.SystemFiles;
import io.mpirma.internal.unwind.MethodCode.Invocation;
import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A thread's frames at one moment, which tell whether an exception is passing through it. The
 * compiler emits the calls of try-with-resources and {@code finally} a second time for that case,
 * where only an exception handler reaches them and only a rethrow follows. Where the frames cannot
 * tell, none is passing.
 */
public final class CallStack {
  /** With hidden frames, so that the frame above a call is the method that it names. */
  private static final StackWalker WALKER =
      StackWalker.getInstance(Set.of(Option.RETAIN_CLASS_REFERENCE, Option.SHOW_HIDDEN_FRAMES));

  private static final CallStack EMPTY = new CallStack(List.of());

  private static final Pattern NOT_THE_PROGRAMS =
      Pattern.compile(
          "(java|jdk|sun)\\..*|io\\.mpirma\\.((internal|async|device|global|mailbox|openmpi|ring)\\..*|[^.]*)");

  private static final ClassValue<Boolean> IS_THE_PROGRAMS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return !type.isHidden() && !NOT_THE_PROGRAMS.matcher(type.getName()).matches();
        }
      };

  /** Innermost first. */
  private final List<StackFrame> frames;

  private CallStack(List<StackFrame> frames) {
    this.frames = frames;
  }

  public static CallStack current() {
    List<StackFrame> frames = new ArrayList<>();
    WALKER.forEach(frames::add);
    return new CallStack(frames);
  }

  /** The file and line at which the current thread holds an exception back, if it does. */
  public static Optional<String> passingException() {
    return EMPTY.exceptionSince();
  }

  /**
   * As {@link #passingException}, but for one that was passing already when these frames were
   * taken: what a handler opens for its own work, it closes healthily.
   */
  public Optional<String> exceptionSince() {
    try {
      CallStack now = current();
      for (int i = 1; i < now.frames.size(); i++) {
        StackFrame frame = now.frames.get(i);
        int depth =
            now.possibleCalls(i).stream().mapToInt(Invocation::rethrowDepth).min().orElse(0);
        if (depth > 0 && depth > depthIn(frame)) {
          return Optional.of(place(frame.toStackTraceElement()));
        }
      }
    } catch (VirtualMachineError _) {
      // It is short of stack or heap, and that error must not replace the one that is passing.
    }
    return Optional.empty();
  }

  /** The file and line of the program from which an exception came. */
  public static String origin(Throwable thrown) {
    try {
      for (StackTraceElement frame : thrown.getStackTrace()) {
        if (isThePrograms(frame)) {
          return place(frame);
        }
      }
    } catch (VirtualMachineError _) {
      // As in exceptionSince.
    }
    return "an unknown line";
  }

  /** Whether it is outside this library and the JDK. */
  public static boolean isThePrograms(StackTraceElement frame) {
    return !NOT_THE_PROGRAMS.matcher(frame.getClassName()).matches();
  }

  /** Its file and line. */
  public static String place(StackTraceElement frame) {
    return frame.getFileName() == null
        ? frame.getClassName() + "." + frame.getMethodName()
        : frame.getFileName() + ":" + frame.getLineNumber();
  }

  /** How deep in its handlers the method of {@code later} was, at most. */
  private int depthIn(StackFrame later) {
    return IntStream.range(1, frames.size())
        .filter(i -> frames.get(i).getDeclaringClass().equals(later.getDeclaringClass()))
        .filter(i -> MethodCode.signature(frames.get(i)).equals(MethodCode.signature(later)))
        .flatMap(i -> possibleCalls(i).stream().mapToInt(Invocation::depth))
        .max()
        .orElse(0);
  }

  /**
   * The calls that a frame may be making: those on its line of the method that the next frame
   * shows. Its index picks one of them, unless the class that runs may not be the class on disk.
   */
  private List<Invocation> possibleCalls(int index) {
    StackFrame frame = frames.get(index);
    if (!IS_THE_PROGRAMS.get(frame.getDeclaringClass()) || MethodCode.callsOf(frame).isEmpty()) {
      return List.of();
    }
    String callee = MethodCode.signature(frames.get(index - 1));
    List<Invocation> onLine =
        MethodCode.callsOf(frame).stream()
            .filter(call -> call.line() == frame.getLineNumber() && call.callee().equals(callee))
            .toList();
    List<Invocation> exact =
        onLine.stream().filter(call -> call.at() == frame.getByteCodeIndex()).toList();
    // Rewriting can move the healthy copy of a call to the very index of the exceptional one.
    return exact.isEmpty() || (onLine.size() > 1 && exact.getFirst().depth() > 0 && hasAgent())
        ? onLine
        : exact;
  }

  /** Every Java agent loads this library, whenever it is attached. */
  private static boolean hasAgent() {
    return SystemFiles.lines(Path.of("/proc/self/maps")).stream()
        .anyMatch(line -> line.endsWith("/libinstrument.so"));
  }
}
